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

constexpr Seconds gpu_silence_limit{5};

/// Asks `is_done` until it says so. Throws CardFailure after `limit`.
template <class IsDone>
void wait_for_gpu(IsDone is_done, Seconds limit) {
  // The clock is read before each question, so that a process that was suspended does not blame the GPU.
  for (const Clock::time_point start = Clock::now();; std::this_thread::yield()) {
    const bool too_late = Clock::now() - start > limit;
    if (is_done()) return;
    if (too_late) throw GpuFailure("it has stopped answering");
  }
}

/// Shared by all the workers on one GPU.
class GpuHealth {
 public:
  explicit GpuHealth(Seconds silence_limit = gpu_silence_limit) : silence_limit_(silence_limit) {}

  /// It lasts for one call to the GPU.
  using Call = std::unique_ptr<GpuHealth, void (*)(GpuHealth*)>;
  Call begin_call() {
    ++calls_begun_;
    return {this, [](GpuHealth* health) { ++health->calls_ended_; }};
  }

  /// From one thread, as time passes. A call that is stuck inside the driver cannot give up by itself.
  void watch(Seconds passed) {
    const std::int64_t ended = calls_ended_;
    const bool silent = std::exchange(ended_before_, ended) == ended && calls_begun_ > ended;
    silence_ = silent ? silence_ + passed : Seconds();
    if (silence_ > 1.2 * silence_limit_) retire("its driver has stopped answering");
    wedged_ = silence_ > 3 * silence_limit_;
  }

  /// Only a restart frees the threads that it holds.
  [[nodiscard]] bool is_wedged() const { return wedged_; }

  void retire(const std::string& why) {
    const std::scoped_lock lock(mutex_);
    if (!retired_.exchange(true)) why_ = why;
  }

  [[nodiscard]] bool is_retired() const { return retired_; }

  /// Empty while it works.
  [[nodiscard]] std::string why_retired() const {
    const std::scoped_lock lock(mutex_);
    return why_;
  }

 private:
  Seconds silence_limit_, silence_{};
  std::atomic<std::int64_t> calls_begun_{}, calls_ended_{};
  std::int64_t ended_before_{};
  std::atomic<bool> retired_{}, wedged_{};
  mutable std::mutex mutex_;
  std::string why_;
};

}  // namespace braggd
