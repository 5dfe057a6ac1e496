#pragma once

#include <functional>
#include <map>
#include <string>

namespace boost::asio {
class io_context;
}

namespace braggd {

struct HttpReply {
  unsigned status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
};

/// GET handlers, by path.
using HttpRoutes = std::map<std::string, std::function<HttpReply()>, std::less<>>;

/// Listens on HOST:PORT, and answers for as long as `io` runs. Returns the address, with a port of 0 filled
/// in.
std::string serve_http(boost::asio::io_context& io, const std::string& address, HttpRoutes routes);

}  // namespace braggd
