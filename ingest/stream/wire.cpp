#include "ingest/stream/wire.hpp"

#include <cstring>
#include <zmq_addon.hpp>

#include "support/endpoint.hpp"
#include "support/errors.hpp"

namespace braggd {

std::int64_t held_bytes(const WireMessage& message) {
  std::int64_t bytes = 0;
  for (const zmq::message_t& part : message) bytes += held_bytes(part);
  return bytes;
}

WireMessage copy_of(WireMessage& message) {
  WireMessage copy(message.size());
  for (std::size_t i = 0; i < message.size(); ++i) copy[i].copy(message[i]);
  return copy;
}

void bind_to(zmq::socket_t& socket, const std::string& endpoint, const char* option) try {
  socket.set(zmq::sockopt::ipv6, is_ipv6(endpoint));
  socket.bind(endpoint);
} catch (const zmq::error_t& error) {
  throw InputError("cannot bind '" + endpoint + "' (" + error.what() + "); give " + option +
                   (error.num() == EADDRINUSE
                        ? " another port, or stop what holds this one"
                        : " this host's address in numbers, as in tcp://127.0.0.1:31002 or tcp://*:31002"));
}

WatchedSocket::WatchedSocket(zmq::socket_type type)
    : socket_(context_, type), events_(context_, zmq::socket_type::pair) {
  // A peer that loses power does not close its connection, and a socket that only receives would wait for
  // ever. These keepalive probes detect the loss in 5 + 5 × 2 = 15 s, yet ride out a brief network fault.
  constexpr int idle_s = 5, probe_interval_s = 2, probes = 5;
  socket_.set(zmq::sockopt::tcp_keepalive, 1);
  socket_.set(zmq::sockopt::tcp_keepalive_idle, idle_s);
  socket_.set(zmq::sockopt::tcp_keepalive_intvl, probe_interval_s);
  socket_.set(zmq::sockopt::tcp_keepalive_cnt, probes);

  constexpr const char* address = "inproc://watch";
  constexpr int events =
      ZMQ_EVENT_CONNECTED | ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED;
  if (zmq_socket_monitor(socket_.handle(), address, events) != 0) throw zmq::error_t();
  events_.set(zmq::sockopt::rcvhwm, 0);  // a full monitor would stop the socket's own traffic
  events_.connect(address);
}

void WatchedSocket::catch_up() {
  const auto take = [&](WireMessage& event) {
    return retry_if_interrupted(
        [&] { return zmq::recv_multipart(events_, std::back_inserter(event), zmq::recv_flags::dontwait); });
  };
  for (WireMessage event; take(event); event.clear()) {
    std::uint16_t kind = 0;
    std::memcpy(&kind, event.front().data(), sizeof kind);
    given_up.reset();
    if (kind == ZMQ_EVENT_CONNECTED || kind == ZMQ_EVENT_ACCEPTED) ++peers_;
    if (kind != ZMQ_EVENT_DISCONNECTED) continue;
    --peers_;
    ++disconnections_;
    given_up = Clock::now();
  }
}

}  // namespace braggd
