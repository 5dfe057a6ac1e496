#include "ingest/stream/probe.hpp"

#include <fmt/format.h>
#include <netinet/tcp.h>
#include <unistd.h>
#include <boost/algorithm/string.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <filesystem>
#include <fstream>
#include <regex>

#include "ingest/stream/wire.hpp"
#include "support/endpoint.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

/// Tests whether a TCP port is listening, without completing a connection. Before ZeroMQ 4.3.3, a PUSH socket
/// dealt messages to any connection, even a silent one. So the last packet of TCP's handshake is held back
/// and a reset is sent in its place, and the source never accepts the connection.
boost::system::error_code probe_tcp_port(const std::string& host, const std::string& port) {
  using boost::asio::ip::tcp;
  boost::asio::io_context io;
  boost::system::error_code outcome;
  const tcp protocol = is_ipv6(host) ? tcp::v6() : tcp::v4();
  const auto addresses =
      tcp::resolver(io).resolve(protocol, boost::trim_copy_if(host, boost::is_any_of("[]")), port, outcome);
  if (outcome) return outcome;
  tcp::socket socket(io, protocol);
  const int off = 0;
  setsockopt(socket.native_handle(), IPPROTO_TCP, TCP_QUICKACK, &off, sizeof off);
  socket.set_option(tcp::socket::linger(/*enabled=*/true, /*timeout=*/0));
  outcome = boost::asio::error::timed_out;
  socket.async_connect(*addresses.begin(), [&](const boost::system::error_code& error) {
    outcome = error;
    close(socket.release());  // Asio's own close would not send a reset
  });
  constexpr std::chrono::seconds timeout{3};  // allows for one lost packet on a local network
  io.run_for(timeout);
  return outcome;
}

std::optional<std::filesystem::path> ipc_path(const std::string& endpoint) {
  constexpr std::string_view scheme = "ipc://";
  return endpoint.starts_with(scheme) ? std::optional(endpoint.substr(scheme.size())) : std::nullopt;
}

/// Looks the socket up in the kernel's table, where the flags 00010000 mark a listener. A trial connection
/// could be dealt a message, and would be counted as a lost writer.
bool is_listened_to(const std::filesystem::path& path) {
  static const std::regex listener(R"(\S+ \S+ \S+ 00010000 \S+ \S+ +\d+ (.+))");
  std::ifstream sockets("/proc/net/unix");
  for (std::string line; std::getline(sockets, line);) {
    std::smatch parts;
    std::error_code absent;
    if (std::regex_match(line, parts, listener) &&
        (parts.str(1) == path || std::filesystem::equivalent(parts.str(1), path, absent)))
      return true;
  }
  return false;
}

}  // namespace

void probe_source(const std::string& endpoint) {
  if (const auto path = ipc_path(endpoint)) {
    if (is_listened_to(*path)) return;
    throw InputError("nothing listens at " + path->string() + "; start its sender, or correct --source");
  }
  std::smatch parts;
  if (!std::regex_match(endpoint, parts, std::regex(R"(tcp://(?:[^;]+;)?([^;*]+):(\d+))")))
    throw InputError("'" + endpoint + "' is no endpoint; give one such as tcp://eiger:31001");
  if (const boost::system::error_code error = probe_tcp_port(parts[1], parts[2])) {
    throw InputError(
        fmt::format("{}: {}; {}", endpoint, error.message(),
                    error == boost::asio::error::connection_refused
                        ? "switch the detector's stream on, or start the relay, and check the port"
                        : "check the host's name, the network and any firewall"));
  }
}

void BindProbe::try_to_bind(zmq::socket_type type, const std::string& endpoint, const char* option) {
  const auto path = ipc_path(endpoint);
  if (!path) return bind_to(bound_.emplace_back(context_, type), endpoint, option);
  // Binding an ipc endpoint would take the socket file from its owner, so the path is only inspected.
  if (is_listened_to(*path))
    throw InputError(fmt::format("{} is in use; stop its owner, or give {} another", endpoint, option));
  if (path->string().starts_with('@')) return;  // an abstract name needs no folder
  if (const auto folder = std::filesystem::absolute(*path).parent_path(); access(folder.c_str(), W_OK) != 0)
    throw InputError(fmt::format("{} cannot be written; give {} a folder that can", folder.string(), option));
}

}  // namespace braggd
