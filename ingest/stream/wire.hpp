// ZeroMQ's messages and sockets, whatever is in them.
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

/// ZeroMQ bounds its queues in messages, so it is left only a few. The backlog is ours, and is bounded in
/// bytes.
constexpr int held_by_zeromq = 4;

/// The memory that it holds, roughly.
inline std::int64_t held_bytes(const zmq::message_t& part) {
  return static_cast<std::int64_t>(part.size()) + 256;
}
std::int64_t held_bytes(const WireMessage& message);

/// It shares the bytes.
WireMessage copy_of(WireMessage& message);

/// Throws InputError, which names the option.
void bind_to(zmq::socket_t& socket, const std::string& endpoint, const char* option);

inline zmq::send_flags more_unless(bool last) {
  return last ? zmq::send_flags::none : zmq::send_flags::sndmore;
}

/// Calls it again if a signal interrupts it.
template <class Call>
auto despite_signals(Call call) {
  while (true) {
    try {
      return call();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }
}

/// A socket with an I/O thread of its own, which counts its connections. The counts may be read from any
/// thread.
class WatchedSocket {
 public:
  explicit WatchedSocket(zmq::socket_type type);
  WatchedSocket(const WatchedSocket&) = delete;
  WatchedSocket& operator=(const WatchedSocket&) = delete;
  ~WatchedSocket() { zmq_socket_monitor(socket_.handle(), nullptr, 0); }

  zmq::socket_t& operator*() { return socket_; }
  zmq::socket_t* operator->() { return &socket_; }

  /// Reads what has happened to its connections.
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
