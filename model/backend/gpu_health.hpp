// Whether a GPU can still be used.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "model/experiment/frame.hpp"
#include "support/errors.hpp"

namespace braggd {

/// A GPU that takes this long to answer has failed. Healthy calls take far less than a second.
constexpr Seconds gpu_silence_limit{5};

/// Polls `is_done` until it returns true. Throws GpuFailure after `limit`.
template <class IsDone>
void wait_for_gpu(IsDone is_done, Seconds limit) {
  // The clock is read before each poll, so that a process that was suspended does not blame the GPU.
  for (const Clock::time_point start = Clock::now();; std::this_thread::yield()) {
    const bool too_late = Clock::now() - start > limit;
    if (is_done()) return;
    if (too_late) throw GpuFailure("it has stopped answering");
  }
}

/// The health of one GPU, shared by all the workers on it. A GPU that fails is retired, and is not used
/// again.
class GpuHealth {
 public:
  explicit GpuHealth(Seconds silence_limit = gpu_silence_limit) : silence_limit_(silence_limit) {}

  /// A guard that is held for the duration of one call to the GPU.
  using Call = std::unique_ptr<GpuHealth, void (*)(GpuHealth*)>;
  Call begin_call() {
    note_begun(this);
    return {this, note_ended};
  }

  /// A guard that suspends this thread's call, if it is in one, so that a slow disk is not blamed on the GPU.
  static Call suspend_call() {
    GpuHealth* const health = called_by_this_thread_;
    if (health != nullptr) note_ended(health);
    return {health, note_begun};
  }

  /// The watchdog, for calls that are stuck inside the driver and so cannot time out by themselves. One
  /// thread calls it regularly, with the time that has passed since its previous call.
  void watch(Seconds passed) {
    constexpr double limits_to_retire = 1.2;  // just over 1, so that a call that can time out does so first
    constexpr int limits_to_wedge = 3;        // by then, the stuck call is not expected to return
    const std::int64_t ended = calls_ended_;
    const bool silent = std::exchange(ended_before_, ended) == ended && calls_begun_ > ended;
    silence_ = silent ? silence_ + passed : Seconds();
    if (silence_ > limits_to_retire * silence_limit_) retire("its driver has stopped answering");
    wedged_ = silence_ > limits_to_wedge * silence_limit_;
  }

  /// Whether a thread is stuck in the driver. Only a restart of the process frees such a thread.
  [[nodiscard]] bool is_wedged() const { return wedged_; }

  void retire(const std::string& why) {
    const std::scoped_lock lock(mutex_);
    if (!retired_.exchange(true)) why_ = why;
  }

  [[nodiscard]] bool is_retired() const { return retired_; }

  /// Empty while the GPU works.
  [[nodiscard]] std::string why_retired() const {
    const std::scoped_lock lock(mutex_);
    return why_;
  }

 private:
  static void note_begun(GpuHealth* health) { ++(called_by_this_thread_ = health)->calls_begun_; }
  static void note_ended(GpuHealth* health) {
    ++health->calls_ended_;
    called_by_this_thread_ = nullptr;
  }

  static inline thread_local GpuHealth* called_by_this_thread_{};
  Seconds silence_limit_, silence_{};
  std::atomic<std::int64_t> calls_begun_{}, calls_ended_{};
  std::int64_t ended_before_{};
  std::atomic<bool> retired_{}, wedged_{};
  mutable std::mutex mutex_;
  std::string why_;
};

}  // namespace braggd
