// A queue of disk writes that detects a failed, slow or stalled disk.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "support/clock.hpp"

namespace braggd {

struct WriteLimits {
  std::int64_t queue_bytes = std::int64_t{512} << 20;  // the memory that waiting writes may hold
  bool waits = true;               // whether `post` waits for room; if not, a full queue is a failure
  Seconds stall = Seconds::max();  // a write that makes no progress for this long is a failure
};

/// Performs writes in order, on a thread of its own, and stops at the first failure. If the disk never
/// answers, the thread is detached and outlives the queue, so each write must own all the data that it uses.
class WriteQueue {
 public:
  /// `clear_up` runs on the queue's thread after a failure.
  explicit WriteQueue(const WriteLimits& limits, std::function<void()> clear_up = {});
  WriteQueue(const WriteQueue&) = delete;
  WriteQueue& operator=(const WriteQueue&) = delete;
  /// Drops the writes that have not begun.
  ~WriteQueue();

  /// `bytes` is the memory that the write holds.
  void post(std::int64_t bytes, std::function<void()> write);

  /// Returns once every write posted so far is done, or a write has failed, or `longest` has passed.
  void wait(Seconds longest = Seconds::max()) const;

  /// The reason for the first failure; empty if there has been none.
  [[nodiscard]] std::string failure() const;

  /// The number of detached threads, from all queues, that are still waiting for a disk.
  static int left_behind();

 private:
  struct State;
  std::shared_ptr<State> state_;
  std::thread thread_;
};

/// Runs `action`, and returns why its files failed; empty if they did not.
std::string failure_of(const std::function<void()>& action);

}  // namespace braggd
