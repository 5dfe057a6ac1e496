// Passes a detector's stream on to the facility's file writer.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "ingest/stream/wire.hpp"
#include "model/status/stream_status.hpp"

namespace braggd {

/// Binds a PUSH socket for the facility's writer, and passes every message on, unchanged and in order.
class Forwarder {
 public:
  Forwarder(const std::string& endpoint, std::int64_t queue_bytes);
  Forwarder(const Forwarder&) = delete;
  Forwarder& operator=(const Forwarder&) = delete;
  /// Waits until the writer has everything, or until the deadline.
  ~Forwarder();

  /// The bound endpoint, with any wildcard port filled in.
  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

  /// Queues a message. Waits while the queue is full, because the writer's messages must never be dropped.
  void pass_on(WireMessage message);

  /// Sets the time after which neither `pass_on` nor the destructor waits. Only the first call counts.
  void set_deadline(Clock::time_point deadline);

  /// Sets the deadline 10 s ahead, for shutting down. Returns the slightly earlier time at which the caller
  /// should stop reading its sources.
  Clock::time_point begin_flush();

  [[nodiscard]] ForwardStatus status() const;

 private:
  void send_all();
  [[nodiscard]] bool is_too_late() const { return deadline_ && Clock::now() >= *deadline_; }

  std::int64_t capacity_bytes_;
  WatchedSocket socket_{zmq::socket_type::push};
  std::string endpoint_;

  mutable std::mutex mutex_;  // guards all below
  std::condition_variable changed_;
  std::deque<WireMessage> queue_;
  std::int64_t queued_bytes_{}, sent_{};
  std::optional<Clock::time_point> deadline_, last_full_;
  bool closing_{};
  std::thread thread_;
};

}  // namespace braggd
