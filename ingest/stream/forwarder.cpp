#include "ingest/stream/forwarder.hpp"

#include <spdlog/spdlog.h>

namespace braggd {
namespace {

/// The longest that any wait lasts before the deadline is checked again.
constexpr std::chrono::milliseconds forward_tick{100};

/// Returns false if no writer has room. ZeroMQ takes either all the parts of a message or none.
bool send_whole(zmq::socket_t& socket, WireMessage& message) {
  for (zmq::message_t& part : message) {
    if (!retry_if_interrupted([&] { return socket.send(part, more_unless(&part == &message.back())); }))
      return false;
  }
  return true;
}

}  // namespace

Forwarder::Forwarder(const std::string& endpoint, std::int64_t queue_bytes) : capacity_bytes_(queue_bytes) {
  socket_->set(zmq::sockopt::sndhwm, zeromq_queue_messages);
  socket_->set(zmq::sockopt::sndtimeo, static_cast<int>(forward_tick.count()));
  bind_to(*socket_, endpoint, "--forward");
  endpoint_ = socket_->get(zmq::sockopt::last_endpoint);
  thread_ = std::thread(&Forwarder::send_all, this);
}

Forwarder::~Forwarder() {
  set_deadline(Clock::now());
  std::unique_lock lock(mutex_);
  closing_ = true;
  lock.unlock();
  changed_.notify_all();
  thread_.join();
  if (!queue_.empty())
    spdlog::error("{} messages are lost: the writer did not take them in time; check its files",
                  queue_.size());
  const auto left = std::chrono::duration_cast<std::chrono::milliseconds>(*deadline_ - Clock::now());
  const int linger_ms = std::max(static_cast<int>(left.count()), 0);
  zmq_setsockopt(socket_->handle(), ZMQ_LINGER, &linger_ms, sizeof linger_ms);
}

void Forwarder::pass_on(WireMessage message) {
  constexpr Seconds quiet_before_warning{10};  // so that one long hold-up logs one warning
  const std::int64_t bytes = held_bytes(message);
  std::unique_lock lock(mutex_);
  while (!queue_.empty() && queued_bytes_ + bytes > capacity_bytes_ && !is_too_late()) {
    if (!last_full_ || Clock::now() - *last_full_ > quiet_before_warning)
      spdlog::warn(
          "the writer is absent or slow, and its queue is full: the source has to wait; start the writer, or "
          "raise --queue-mb");
    last_full_ = Clock::now();
    changed_.wait_for(lock, forward_tick);
  }
  queued_bytes_ += bytes;
  queue_.push_back(std::move(message));
  changed_.notify_all();
}

void Forwarder::send_all() {
  std::unique_lock lock(mutex_);
  while (!is_too_late() && !(closing_ && queue_.empty())) {
    changed_.wait_for(lock, forward_tick, [&] { return !queue_.empty() || closing_; });
    WireMessage* const first = queue_.empty() ? nullptr : &queue_.front();
    lock.unlock();
    socket_.catch_up();
    const std::int64_t bytes = first != nullptr ? held_bytes(*first) : 0;
    const bool sent = first != nullptr && send_whole(*socket_, *first);
    lock.lock();
    if (!sent) continue;
    queue_.pop_front();
    queued_bytes_ -= bytes;
    ++sent_;
    changed_.notify_all();
  }
}

void Forwarder::set_deadline(Clock::time_point deadline) {
  const std::scoped_lock lock(mutex_);
  deadline_ = deadline_.value_or(deadline);
}

Clock::time_point Forwarder::begin_flush() {
  constexpr std::chrono::seconds flush_time{10};   // within the relay's TimeoutStopSec of 15 s
  constexpr std::chrono::seconds reading_time{8};  // leaves 2 s to send the last messages
  const Clock::time_point now = Clock::now();
  set_deadline(now + flush_time);
  return now + reading_time;
}

ForwardStatus Forwarder::status() const {
  const std::scoped_lock lock(mutex_);
  constexpr Seconds full_for{1};  // several ticks, so that `full` does not flicker while a source waits
  return {.messages = sent_,
          .queued_bytes = queued_bytes_,
          .writers = socket_.peers(),
          .disconnections = socket_.disconnections(),
          .full = last_full_ && Clock::now() - *last_full_ < full_for};
}

}  // namespace braggd
