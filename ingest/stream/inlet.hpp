#pragma once

#include <functional>
#include <thread>

#include "ingest/stream/wire.hpp"
#include "model/status/stream_status.hpp"

namespace braggd {

struct InletOptions {
  bool subscribe{};  // or else it pulls
  std::int64_t max_message_bytes = std::int64_t{1024} << 20;
};

/// Reads one source on a thread of its own, and keeps it connected.
class Inlet {
 public:
  /// Blocking holds the source up.
  using Deliver = std::function<void(WireMessage)>;

  /// Throws InputError for a malformed endpoint.
  Inlet(std::string endpoint, const InletOptions& options, Deliver deliver);

  /// Stops reading, after delivering what the source has already sent.
  void finish(Clock::time_point deadline);

  /// It is stuck if a delivery has held it that long, unless `status` says that the writer is why.
  void add_to(StreamStatus& status, Seconds stuck_timeout) const;

 private:
  /// Returns its bytes; 0 if none came for a moment.
  std::int64_t take_message();
  void watch_connection();
  void reconnect_if_given_up();

  std::string endpoint_;
  Deliver deliver_;
  std::atomic<std::int64_t> messages_{}, refusals_{};
  std::atomic<Clock::time_point> last_look_{Clock::now()};  // for a message; ten a second if idle
  WatchedSocket socket_;
  std::jthread thread_;
};

}  // namespace braggd
