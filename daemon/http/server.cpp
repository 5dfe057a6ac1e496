#include "daemon/http/server.hpp"

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string.hpp>
#include <boost/asio.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <boost/lexical_cast.hpp>

#include "support/errors.hpp"

namespace braggd {

struct HttpServer::Handlers {
  HttpHandler handler;
  IsBulky is_bulky;
  boost::asio::thread_pool threads{2}, bulk_threads{2};  // two each, so that one slow request blocks no other
};

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using SharedHandlers = std::shared_ptr<HttpServer::Handlers>;

/// How long a client may take to send a request or to accept a reply, before its connection is closed.
constexpr std::chrono::seconds http_client_timeout{30};

HttpRequest plain_request(const http::request<http::string_body>& request, const Tcp::endpoint& local) {
  std::vector<std::string> parts;
  boost::split(parts, std::string(request.target()), boost::is_any_of("?&"));
  HttpRequest plain{.method = request.method_string(),
                    .path = parts.front(),
                    .body = request.body(),
                    .to_loopback = local.address().is_loopback()};
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::size_t equals = parts[i].find('=');
    plain.query[parts[i].substr(0, equals)] = boost::replace_all_copy(parts[i].substr(equals + 1), "+", " ");
  }
  for (const auto& header : request)
    plain.headers[boost::to_lower_copy(std::string(header.name_string()))] = header.value();
  return plain;
}

http::response<http::string_body> response_to(const HttpReply& reply, unsigned version, bool keep_alive) {
  http::response<http::string_body> response(static_cast<http::status>(reply.status), version, reply.body);
  response.set(http::field::content_type, reply.content_type);
  response.set(http::field::cache_control, "no-cache");
  response.set("X-Content-Type-Options", "nosniff");
  response.set("Content-Security-Policy",
               "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'");
  if (reply.status == 401) response.set(http::field::www_authenticate, "Bearer");
  response.keep_alive(keep_alive);
  for (const auto& [name, value] : reply.headers) response.set(name, value);
  if (!reply.stream && !reply.file) response.prepare_payload();
  return response;
}

asio::awaitable<HttpReply> handled(const HttpHandler& handler, const HttpRequest& request) {
  co_return handler(request);
}

/// Sends a streamed reply, which has no stated length and ends when the connection closes.
asio::awaitable<void> send_stream(boost::beast::tcp_stream& stream, const HttpReply& reply) {
  constexpr std::chrono::milliseconds poll{5};  // batches events, with too little delay to see
  asio::steady_timer pause(stream.get_executor());
  for (std::optional<std::string> more = reply.stream(); more; more = reply.stream()) {
    stream.expires_after(http_client_timeout);
    if (!more->empty()) co_await asio::async_write(stream, asio::buffer(*more), asio::use_awaitable);
    pause.expires_after(poll);
    co_await pause.async_wait(asio::use_awaitable);
  }
}

asio::awaitable<void> read_piece(const OpenFile& file, std::int64_t offset, std::string& piece) {
  file.read(offset, std::as_writable_bytes(std::span(piece)));
  co_return;
}

/// The file is read on other threads, so that a slow disk holds up no other connection.
asio::awaitable<void> send_file(boost::beast::tcp_stream& stream, const HttpReply& reply,
                                asio::thread_pool& threads) {
  constexpr std::int64_t piece_bytes = 1 << 20;
  const std::int64_t size = std::stoll(reply.headers.at("Content-Length"));
  std::string piece;
  for (std::int64_t offset = 0; offset < size; offset += piece_bytes) {
    piece.resize(std::min(piece_bytes, size - offset));
    co_await asio::co_spawn(threads, read_piece(*reply.file, offset, piece), asio::use_awaitable);
    stream.expires_after(http_client_timeout);
    co_await asio::async_write(stream, asio::buffer(piece), asio::use_awaitable);
  }
}

/// Serves one connection. Any error, such as a timeout or a client that hangs up, ends the coroutine and
/// closes the connection.
asio::awaitable<void> serve_http_connection(boost::beast::tcp_stream stream, SharedHandlers handlers) {
  boost::beast::flat_buffer buffer;
  for (bool keep_alive = true; keep_alive;) {
    stream.expires_after(http_client_timeout);
    http::request_parser<http::string_body> parser;
    parser.body_limit(most_request_bytes);
    boost::system::error_code error;
    co_await http::async_read(stream, buffer, parser, asio::redirect_error(asio::use_awaitable, error));
    if (error && error != http::error::body_limit) co_return;
    HttpReply reply{413, "application/json", R"({"error": "a body may have 65536 bytes at most"})"};
    if (!error) {
      const HttpRequest request = plain_request(parser.get(), stream.socket().local_endpoint());
      const bool bulky = handlers->is_bulky != nullptr && handlers->is_bulky(request);
      asio::thread_pool& threads = bulky ? handlers->bulk_threads : handlers->threads;
      reply = co_await asio::co_spawn(threads, handled(handlers->handler, request), asio::use_awaitable);
    }
    keep_alive = !error && !reply.stream && parser.get().keep_alive();
    auto response = response_to(reply, parser.get().version(), keep_alive);
    stream.expires_after(http_client_timeout);
    co_await http::async_write(stream, response, asio::use_awaitable);
    if (reply.stream) co_await send_stream(stream, reply);
    if (reply.file) co_await send_file(stream, reply, handlers->bulk_threads);
    // Closing with a body unread would reset the connection, and lose the reply.
    for (std::array<char, 4096> unread{}; error;)
      co_await stream.async_read_some(asio::buffer(unread), asio::use_awaitable);
  }
}

asio::awaitable<void> listen(Tcp::acceptor acceptor, SharedHandlers handlers) {
  constexpr std::chrono::milliseconds retry_wait{100};  // keeps a failing accept from spinning
  asio::steady_timer pause(acceptor.get_executor());
  while (true) {
    try {
      boost::beast::tcp_stream stream(co_await acceptor.async_accept(asio::use_awaitable));
      stream.socket().set_option(Tcp::no_delay(true));
      asio::co_spawn(acceptor.get_executor(), serve_http_connection(std::move(stream), handlers),
                     asio::detached);
      continue;
    } catch (const boost::system::system_error&) {
      pause.expires_after(retry_wait);  // out of file descriptors, most likely
    }
    co_await pause.async_wait(asio::use_awaitable);
  }
}

}  // namespace

std::string percent_decoded(std::string_view text) try {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '%' ? 3 : 1)
    plain += text[i] == '%' ? boost::algorithm::unhex(std::string(text.substr(i + 1, 2)))
                            : std::string(1, text[i]);
  return plain;
} catch (const boost::algorithm::hex_decode_error&) {
  throw InputError("a % in the address must be followed by two hexadecimal digits");
}

HttpServer::HttpServer(asio::io_context& io, const std::string& address, HttpHandler handler,
                       IsBulky is_bulky) try
    : handlers_(std::make_shared<Handlers>()) {
  handlers_->handler = std::move(handler);
  handlers_->is_bulky = std::move(is_bulky);
  const std::size_t colon = address.rfind(':');
  if (colon == std::string::npos) throw InputError("--http takes HOST:PORT, not '" + address + "'");
  const auto endpoints =
      Tcp::resolver(io).resolve(boost::trim_copy_if(address.substr(0, colon), boost::is_any_of("[]")),
                                address.substr(colon + 1), Tcp::resolver::passive);
  Tcp::acceptor acceptor(io, endpoints.begin()->endpoint());
  address_ = boost::lexical_cast<std::string>(acceptor.local_endpoint());
  asio::co_spawn(io, listen(std::move(acceptor), handlers_), asio::detached);
} catch (const boost::system::system_error& error) {
  throw std::runtime_error("cannot listen on " + address + ": " + error.code().message() +
                           (error.code() == asio::error::address_in_use
                                ? "; choose another with --http, or stop what holds this one"
                                : "; give --http an address of this host and a port, as in 127.0.0.1:5571"));
}

void HttpServer::finish() {
  handlers_->threads.join();
  handlers_->bulk_threads.join();
}

}  // namespace braggd
