#include "daemon/http_server.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <boost/lexical_cast.hpp>

#include "model/errors.hpp"

namespace braggd {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using Request = http::request<http::empty_body>;

HttpReply route(const HttpRoutes& routes, const Request& request) {
  const std::string_view target = request.target();
  const auto found = routes.find(target.substr(0, target.find('?')));
  if (found == routes.end()) return {.status = 404, .body = "There is no such page.\n"};
  if (request.method() != http::verb::get) return {.status = 405, .body = "Only GET is allowed.\n"};
  return found->second();
}

/// Any error, such as a timeout or a client that hangs up, ends the coroutine and its connection.
asio::awaitable<void> converse(boost::beast::tcp_stream stream, std::shared_ptr<const HttpRoutes> routes) {
  constexpr std::chrono::seconds patience{30};
  boost::beast::flat_buffer buffer;
  for (bool keep_alive = true; keep_alive;) {
    stream.expires_after(patience);
    Request request;
    co_await http::async_read(stream, buffer, request, asio::use_awaitable);
    HttpReply reply = route(*routes, request);
    http::response<http::string_body> response(static_cast<http::status>(reply.status), request.version(),
                                               std::move(reply.body));
    response.set(http::field::content_type, reply.content_type);
    keep_alive = request.keep_alive();
    response.keep_alive(keep_alive);
    response.prepare_payload();
    co_await http::async_write(stream, response, asio::use_awaitable);
  }
}

asio::awaitable<void> listen(Tcp::acceptor acceptor, std::shared_ptr<const HttpRoutes> routes) {
  asio::steady_timer pause(acceptor.get_executor());
  while (true) {
    try {
      boost::beast::tcp_stream stream(co_await acceptor.async_accept(asio::use_awaitable));
      asio::co_spawn(acceptor.get_executor(), converse(std::move(stream), routes), asio::detached);
      continue;
    } catch (const boost::system::system_error&) {
      pause.expires_after(std::chrono::milliseconds(100));  // out of file descriptors, most likely
    }
    co_await pause.async_wait(asio::use_awaitable);
  }
}

}  // namespace

std::string serve_http(asio::io_context& io, const std::string& address, HttpRoutes routes) try {
  const std::size_t colon = address.rfind(':');
  if (colon == std::string::npos) throw InputError("--http takes HOST:PORT, not '" + address + "'");
  const auto endpoints =
      Tcp::resolver(io).resolve(address.substr(0, colon), address.substr(colon + 1), Tcp::resolver::passive);
  Tcp::acceptor acceptor(io, endpoints.begin()->endpoint());
  const Tcp::endpoint bound = acceptor.local_endpoint();
  asio::co_spawn(io, listen(std::move(acceptor), std::make_shared<const HttpRoutes>(std::move(routes))),
                 asio::detached);
  return boost::lexical_cast<std::string>(bound);
} catch (const boost::system::system_error& error) {
  throw std::runtime_error("cannot listen on " + address + ": " + error.code().message() +
                           "; choose another with --http");
}

}  // namespace braggd
