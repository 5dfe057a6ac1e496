// An HTTP/1.1 server on Boost.Beast. Handlers run on their own threads, so that a slow client or reply delays
// nothing else.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "support/open_file.hpp"

namespace boost::asio {
class io_context;
}

namespace braggd {

/// The limit on a request's body, which is never more than a map of settings.
constexpr std::size_t most_request_bytes = std::size_t{64} * 1024;

struct HttpRequest {
  std::string method, path;

  std::map<std::string, std::string> query;    // like the path, its values are not yet decoded
  std::map<std::string, std::string> headers;  // by their names in lower case
  std::string body;
  bool to_loopback{};  // the request arrived at a loopback address
};

/// Decodes the %XX of a URL. Throws InputError if one is malformed.
std::string percent_decoded(std::string_view text);

struct HttpReply {
  unsigned status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
  /// For a streamed reply. The server calls this repeatedly for more text to send, until it returns
  /// std::nullopt.
  std::function<std::optional<std::string>()> stream;
  std::map<std::string, std::string> headers;
  std::shared_ptr<const OpenFile> file;  // if set, it is the body, and `headers` has its Content-Length
};

inline HttpReply metrics_reply(std::string metrics) {
  return {200, "text/plain; version=0.0.4; charset=utf-8", std::move(metrics)};
}

using IsBulky = std::function<bool(const HttpRequest&)>;
using HttpHandler = std::function<HttpReply(const HttpRequest&)>;

class HttpServer {
 public:
  /// Listens on HOST:PORT, and answers for as long as `io` runs. `handler` must not throw. Requests for which
  /// `is_bulky` is true have separate threads, so that they never delay a health check or a setting.
  HttpServer(boost::asio::io_context& io, const std::string& address, HttpHandler handler,
             IsBulky is_bulky = {});
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer() { finish(); }

  /// Waits until no handler is running. Call this after `io` has stopped.
  void finish();

  /// The address that is listened on. If port 0 was asked for, this has the port that the system chose.
  [[nodiscard]] const std::string& address() const { return address_; }

  struct Handlers;

 private:
  std::shared_ptr<Handlers> handlers_;
  std::string address_;
};

}  // namespace braggd
