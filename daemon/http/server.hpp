// HTTP/1.1 on Boost.Beast. Handlers run on threads of their own, so a slow client or reply holds nothing else
// up.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace boost::asio {
class io_context;
}

namespace braggd {

constexpr std::size_t most_request_bytes = std::size_t{64} * 1024;

struct HttpRequest {
  std::string method, path;
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;  // by their names in lower case
  std::string body;
  bool to_loopback{};
};

struct HttpReply {
  unsigned status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
  /// If set, it is asked again and again for more to send, until it gives nothing.
  std::function<std::optional<std::string>()> stream;
};

inline HttpReply metrics_reply(std::string metrics) {
  return {200, "text/plain; version=0.0.4; charset=utf-8", std::move(metrics)};
}

using HttpHandler = std::function<HttpReply(const HttpRequest&)>;

class HttpServer {
 public:
  /// Listens on HOST:PORT, and answers for as long as `io` runs. The handler does not throw.
  /// Requests that are `bulky` queue apart, so that no number of them delays a health check or a setting.
  HttpServer(boost::asio::io_context& io, const std::string& address, HttpHandler handler,
             bool (*is_bulky)(const HttpRequest&) = nullptr);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer() { finish(); }

  /// Once `io` has stopped: returns when no handler is running.
  void finish();

  /// With a port of 0 filled in.
  [[nodiscard]] const std::string& address() const { return address_; }

  struct Handlers;

 private:
  std::shared_ptr<Handlers> handlers_;
  std::string address_;
};

}  // namespace braggd
