#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>
#include <vector>
#include <zmq.hpp>

#include "model/detector_message.hpp"

namespace braggd {

/// Reads detector streams, each on a thread of its own, until it is destroyed.
class Receiver {
 public:
  /// Called from those threads, with the source's place in the list. Blocking holds that sender up.
  using Deliver = std::function<void(int source, DetectorMessage)>;

  /// Connects with SUB if `subscribe`, else with PULL. Throws InputError for a malformed endpoint.
  Receiver(const std::vector<std::string>& endpoints, bool subscribe, Deliver deliver);
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  ~Receiver();

  [[nodiscard]] std::int64_t unreadable_messages() const { return unreadable_; }

 private:
  void read_until_shutdown(int source);
  void handle(int source, const std::shared_ptr<const zmq::message_t>& message);

  Deliver deliver_;
  std::atomic<std::int64_t> unreadable_{};
  zmq::context_t context_;
  std::vector<zmq::socket_t> sockets_;
  std::vector<std::jthread> threads_;
};

}  // namespace braggd
