#pragma once

#include <string>
#include <zmq.hpp>

#include "model/detector_message.hpp"

namespace braggd {

/// Binds a PUSH socket and speaks Stream2, as a detector does.
class Sender {
 public:
  explicit Sender(const std::string& endpoint);

  /// With a wildcard port filled in.
  [[nodiscard]] std::string endpoint() const { return socket_.get(zmq::sockopt::last_endpoint); }

  /// Waits while there is no receiver, or while it is behind. So does the destructor, for what is still
  /// queued.
  void send(const DetectorMessage& message);

 private:
  zmq::context_t context_;
  zmq::socket_t socket_{context_, zmq::socket_type::push};
};

}  // namespace braggd
