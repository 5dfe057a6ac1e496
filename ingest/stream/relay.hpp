// The relay, which lets a file writer and the daemon share one detector stream.
#pragma once

#include "ingest/stream/forwarder.hpp"
#include "ingest/stream/inlet.hpp"
#include "ingest/stream/tee.hpp"

namespace braggd {

/// Stands between a detector and the facility's writer, and publishes a copy of each message for the daemon.
/// The relay never parses a message.
class Relay {
 public:
  /// The writer and the tee may each be `queue_bytes` behind.
  Relay(const std::string& source, const InletOptions& inlet, const std::string& forward,
        const std::string& tee, std::int64_t queue_bytes)
      : tee_(tee, queue_bytes),
        forwarder_(forward, queue_bytes),
        inlet_(source, inlet, [this](WireMessage message) {
          forwarder_.pass_on(copy_of(message));
          tee_.publish(std::move(message));
        }) {}
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  /// Reads what the source has already sent, and gives the writer a few seconds to take it.
  ~Relay() {
    inlet_.finish(forwarder_.begin_flush());
  }  // NOLINT(bugprone-exception-escape): only if memory runs out

  [[nodiscard]] const Forwarder& forwarder() const { return forwarder_; }
  [[nodiscard]] const Tee& tee() const { return tee_; }

  [[nodiscard]] StreamStatus status() const {
    constexpr Seconds stuck_timeout{30};  // the same as the default of serve's --stuck-timeout
    StreamStatus status{.forward = forwarder_.status(), .copies_shed = tee_.copies_shed()};
    inlet_.add_to(status, stuck_timeout);
    return status;
  }

 private:
  Tee tee_;
  Forwarder forwarder_;
  Inlet inlet_;
};

}  // namespace braggd
