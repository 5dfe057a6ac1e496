#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "support/clock.hpp"

namespace braggd {

struct WriteLimits {
  std::int64_t queue_bytes = std::int64_t{512} << 20;
  bool waits = true;               // for room, or else a full queue is a failure
  Seconds stall = Seconds::max();  // a write that gets nowhere for this long is a failure
};

/// Does writes in order, on a thread of its own, which is left behind if the disk never answers. After the
/// first failure it does no more. Writes must own all that they use.
class WriteQueue {
 public:
  /// `clear_up` runs on that thread after a failure.
  explicit WriteQueue(const WriteLimits& limits, std::function<void()> clear_up = {});
  WriteQueue(const WriteQueue&) = delete;
  WriteQueue& operator=(const WriteQueue&) = delete;
  /// What has not begun is dropped.
  ~WriteQueue();

  /// `bytes` is the memory that the write holds.
  void post(std::int64_t bytes, std::function<void()> write);

  /// Returns once all that was posted before is done, or one has failed, or `longest` has passed.
  void wait(Seconds longest = Seconds::max()) const;

  /// Empty so far.
  [[nodiscard]] std::string failure() const;

  /// Of all queues: the threads that still wait for a disk.
  static int left_behind();

 private:
  struct State;
  std::shared_ptr<State> state_;
  std::thread thread_;
};

/// Runs `action`, and returns why its files failed; empty if they did not.
std::string failure_of(const std::function<void()>& action);

}  // namespace braggd
