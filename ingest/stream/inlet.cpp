#include "ingest/stream/inlet.hpp"

#include <spdlog/spdlog.h>
#include <bit>

#include "support/endpoint.hpp"
#include "support/errors.hpp"

namespace braggd {

Inlet::Inlet(std::string endpoint, const InletOptions& options, Deliver deliver)
    : endpoint_(std::move(endpoint)),
      deliver_(std::move(deliver)),
      socket_(options.subscribe ? zmq::socket_type::sub : zmq::socket_type::pull) {
  constexpr int poll_ms = 100;  // how soon an idle thread notices a stop request or a lost connection
  socket_->set(zmq::sockopt::rcvhwm, zeromq_queue_messages);
  socket_->set(zmq::sockopt::rcvtimeo, poll_ms);
  socket_->set(zmq::sockopt::maxmsgsize, options.max_message_bytes);
  socket_->set(zmq::sockopt::linger, 0);
  socket_->set(zmq::sockopt::ipv6, is_ipv6(endpoint_));
  if (options.subscribe) socket_->set(zmq::sockopt::subscribe, "");
  try {
    socket_->connect(endpoint_);
  } catch (const zmq::error_t& error) {
    throw InputError(fmt::format("cannot connect to '{}' ({}); a source looks like tcp://eiger:31001",
                                 endpoint_, error.what()));
  }
  spdlog::info("waiting for the source at {}", endpoint_);
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      last_poll_ = Clock::now();
      const bool idle = take_message() == 0;
      watch_connection();
      if (idle) reconnect_if_given_up();
    }
  });
}

std::int64_t Inlet::take_message() {
  WireMessage message;
  do {
    zmq::message_t& part = message.emplace_back();
    if (!retry_if_interrupted([&] { return socket_->recv(part); })) return 0;
  } while (message.back().more());
  const std::int64_t bytes = held_bytes(message);
  ++messages_;
  deliver_(std::move(message));
  return bytes;
}

void Inlet::watch_connection() {
  const std::int64_t before = socket_.peers();
  socket_.catch_up();  // updates `peers()` from ZeroMQ's connection events
  if (socket_.peers() > before) spdlog::info("connected to {}", endpoint_);
  if (socket_.peers() < before) spdlog::info("{} has gone; waiting for it", endpoint_);
}

/// ZeroMQ reconnects by itself, except after a peer breaks its protocol or exceeds the size limit. This
/// function reconnects in those cases.
void Inlet::reconnect_if_given_up() {
  constexpr Seconds retry_wait{0.25};  // ample time for ZeroMQ to report a retry of its own
  if (!socket_.given_up || Clock::now() - *socket_.given_up < retry_wait) return;
  socket_.given_up.reset();
  // Logs only the 1st, 2nd, 4th, 8th... refusal, since a wrong socket is refused at every attempt.
  if (std::has_single_bit(static_cast<std::uint64_t>(++refusals_))) {
    spdlog::error(
        "{} sent a message over --max-message-mb, or is the wrong kind of socket: a PUB socket, such as the "
        "relay's tee, needs --subscribe, and a PUSH socket must not have it. Connecting again ({} so far)",
        endpoint_, refusals_.load());
  }
  zmq_disconnect(socket_->handle(), endpoint_.c_str());  // it may have forgotten the endpoint already
  socket_->connect(endpoint_);
}

void Inlet::finish(Clock::time_point deadline) {
  thread_ = {};  // stops and joins the thread
  // Drains the buffers, and returns as soon as the source is silent. A source that keeps sending is left once
  // both 32 MiB and twice ZeroMQ's queue have been read, which is more than TCP and ZeroMQ buffer between
  // them. The rest of a running series stays with the detector.
  std::int64_t bytes_left = std::int64_t{32} << 20;
  for (int taken = 0; (bytes_left > 0 || taken < 2 * zeromq_queue_messages) && Clock::now() < deadline;
       ++taken) {
    const std::int64_t bytes = take_message();
    if (bytes == 0) return;
    bytes_left -= bytes;
  }
}

void Inlet::add_to(StreamStatus& status, Seconds stuck_timeout) const {
  const bool held_by_writer = status.forward && status.forward->full;
  if (!held_by_writer && Clock::now() - last_poll_.load() > stuck_timeout) status.stuck = true;
  status.messages += messages_;
  status.connected_sources += socket_.peers();
  status.disconnections += socket_.disconnections();
  status.refusals += refusals_;
}

}  // namespace braggd
