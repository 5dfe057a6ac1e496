// Sends a series over ZeroMQ, in place of a detector.
#pragma once

#include <string>
#include <zmq.hpp>

#include "model/experiment/detector_message.hpp"

namespace braggd {

enum class Protocol { stream2, stream1 };

/// Binds a PUSH socket and speaks as a detector does.
class Sender {
 public:
  explicit Sender(const std::string& endpoint, Protocol protocol = Protocol::stream2);

  /// The bound endpoint, with any wildcard port filled in.
  [[nodiscard]] std::string endpoint() const { return socket_.get(zmq::sockopt::last_endpoint); }

  /// Waits while the receiver is absent or behind. The destructor likewise waits until every queued message
  /// is sent.
  void send(const DetectorMessage& message);

 private:
  Protocol protocol_;
  zmq::context_t context_;
  zmq::socket_t socket_{context_, zmq::socket_type::push};
};

}  // namespace braggd
