// Helpers for ZeroMQ messages and sockets, independent of the detector's protocol.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>
#include <zmq.hpp>

#include "support/clock.hpp"

namespace braggd {

/// All the parts of one message.
using WireMessage = std::vector<zmq::message_t>;

/// The high-water mark of a socket, in messages. ZeroMQ cannot bound its queues in bytes, so they are kept
/// short, and the backlog waits in braggd's own queues, which are bounded in bytes.
constexpr int zeromq_queue_messages = 4;

/// The approximate memory that a part occupies.
inline std::int64_t held_bytes(const zmq::message_t& part) {
  constexpr int overhead_bytes = 256;  // a rough allowance, so that empty parts also fill a queue
  return static_cast<std::int64_t>(part.size()) + overhead_bytes;
}
std::int64_t held_bytes(const WireMessage& message);

/// The copy shares the original's bytes.
WireMessage copy_of(WireMessage& message);

/// Throws InputError, which names the option.
void bind_to(zmq::socket_t& socket, const std::string& endpoint, const char* option);

inline zmq::send_flags more_unless(bool last) {
  return last ? zmq::send_flags::none : zmq::send_flags::sndmore;
}

/// Repeats `call` for as long as a signal interrupts it.
template <class Call>
auto retry_if_interrupted(Call call) {
  while (true) {
    try {
      return call();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }
}

/// A socket that has its own I/O thread, and counts its connections. The counts may be read from any thread.
class WatchedSocket {
 public:
  explicit WatchedSocket(zmq::socket_type type);
  WatchedSocket(const WatchedSocket&) = delete;
  WatchedSocket& operator=(const WatchedSocket&) = delete;
  ~WatchedSocket() { zmq_socket_monitor(socket_.handle(), nullptr, 0); }

  zmq::socket_t& operator*() { return socket_; }
  zmq::socket_t* operator->() { return &socket_; }

  /// Reads the pending connection events, and updates the counts.
  void catch_up();

  [[nodiscard]] std::int64_t peers() const { return peers_; }
  [[nodiscard]] std::int64_t disconnections() const { return disconnections_; }

  /// When a connection was lost, if ZeroMQ has not tried again since.
  std::optional<Clock::time_point> given_up;

 private:
  zmq::context_t context_;
  zmq::socket_t socket_, events_;
  std::atomic<std::int64_t> peers_{}, disconnections_{};
};

}  // namespace braggd
