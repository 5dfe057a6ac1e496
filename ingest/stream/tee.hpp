// Publishes the relay's copy of a stream.
#pragma once

#include <memory>

#include "ingest/stream/wire.hpp"

namespace braggd {

/// Binds a PUB socket for copies of a stream. Publishing never waits: while the subscribers are `queue_bytes`
/// behind, copies are shed, which here means dropped and counted.
class Tee {
 public:
  Tee(const std::string& endpoint, std::int64_t queue_bytes);

  /// The bound endpoint, with any wildcard port filled in.
  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

  void publish(WireMessage message);

  [[nodiscard]] std::int64_t copies_shed() const { return shed_; }

 private:
  std::int64_t capacity_bytes_;
  std::atomic<std::int64_t> lent_bytes_{}, shed_{};
  zmq::context_t context_;
  zmq::socket_t socket_{context_, zmq::socket_type::pub};
  std::string endpoint_;
};

}  // namespace braggd
