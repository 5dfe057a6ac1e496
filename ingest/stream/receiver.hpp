// Turns detector streams into the pipeline's messages.
#pragma once

#include <list>

#include "ingest/stream/forwarder.hpp"
#include "ingest/stream/inlet.hpp"
#include "model/experiment/detector_message.hpp"

namespace braggd {

struct ReceiverOptions {
  std::vector<std::string> sources;
  InletOptions inlet;
  std::string channel;  // empty: the first
  std::string forward;  // the endpoint for the facility's file writer; empty: nothing is passed on
  std::int64_t forward_queue_bytes{};
  Seconds stuck_timeout = Seconds::max();  // for one delivery
};

/// Reads detector streams in either protocol, each on a thread of its own, until it is destroyed.
class Receiver {
 public:
  /// Called on a source's thread, with that source's index in `sources`. While the call blocks, the source
  /// has to wait.
  using Deliver = std::function<void(int source, DetectorMessage)>;

  /// Throws InputError for an endpoint that cannot be used.
  Receiver(const ReceiverOptions& options, Deliver deliver);
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  ~Receiver();

  /// When forwarding, reads what the sources have already sent, and gives the writer a few seconds to take
  /// it. Otherwise does nothing.
  void finish();

  [[nodiscard]] StreamStatus status() const;

 private:
  void take(int source, WireMessage message);

  std::string channel_;
  Seconds stuck_timeout_;
  Deliver deliver_;
  std::atomic<std::int64_t> unreadable_{};
  std::optional<Forwarder> forwarder_;
  std::list<Inlet> inlets_;
};

}  // namespace braggd
