// Publishes result messages over ZeroMQ.
#pragma once

#include <string>
#include <string_view>
#include <zmq.hpp>

namespace braggd {

/// The PUB socket for results. It never waits: a subscriber that is far behind misses messages.
class Publisher {
 public:
  explicit Publisher(const std::string& endpoint);

  /// The address that the socket is bound to, with any wildcard port replaced by the actual port.
  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

  void publish(std::string_view topic, std::string_view body);

 private:
  zmq::context_t context_;
  zmq::socket_t socket_{context_, zmq::socket_type::pub};
  std::string endpoint_;
};

}  // namespace braggd
