// The connection to one source of detector messages.
#pragma once

#include <functional>
#include <thread>

#include "ingest/stream/wire.hpp"
#include "model/status/stream_status.hpp"

namespace braggd {

struct InletOptions {
  bool subscribe{};  // use a SUB socket instead of PULL
  /// ZeroMQ cuts the connection if a part is larger. 1 GiB is ample: a raw 32-bit 16M image is about 70 MB.
  std::int64_t max_message_bytes = std::int64_t{1024} << 20;
};

/// Reads one source on a thread of its own, and keeps it connected.
class Inlet {
 public:
  /// Called on the inlet's thread. While the call blocks, the source has to wait.
  using Deliver = std::function<void(WireMessage)>;

  /// Throws InputError for a malformed endpoint.
  Inlet(std::string endpoint, const InletOptions& options, Deliver deliver);

  /// Stops reading, after delivering what is already on its way from the source, or at `deadline`.
  void finish(Clock::time_point deadline);

  /// Adds this inlet's counts to `status`, and marks the stream stuck if one delivery has lasted longer than
  /// `stuck_timeout`. A delivery that waits for the facility's file writer is not stuck, so `status.forward`
  /// must be filled in first.
  void add_to(StreamStatus& status, Seconds stuck_timeout) const;

 private:
  /// Receives and delivers one message, and returns its size in bytes. Returns 0 if none arrives within the
  /// socket's timeout.
  std::int64_t take_message();
  void watch_connection();
  void reconnect_if_given_up();

  std::string endpoint_;
  Deliver deliver_;
  /// A refusal is a connection that ZeroMQ cut, for a message over the limit or a wrong kind of socket.
  std::atomic<std::int64_t> messages_{}, refusals_{};
  std::atomic<Clock::time_point> last_poll_{Clock::now()};  // when the thread last polled the socket
  WatchedSocket socket_;
  std::jthread thread_;
};

}  // namespace braggd
