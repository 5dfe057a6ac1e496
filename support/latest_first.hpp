// A condition variable that wakes the thread that began to wait last.
#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <vector>

namespace braggd {

/// An ordinary condition variable takes its threads in turn, so each wakes with cold caches. With this one, a
/// light load stays on a few threads. Every call must be made under the same mutex.
class LatestFirst {
 public:
  /// Returns false if a stop is requested before `is_ready()`.
  template <class IsReady>
  bool wait(std::unique_lock<std::mutex>& lock, const std::stop_token& stop, IsReady is_ready) {
    while (!is_ready()) {
      if (stop.stop_requested()) return false;
      Waiter waiter;
      waiters_.push_back(&waiter);
      if (!waiter.signal.wait(lock, stop, [&] { return waiter.is_woken; })) std::erase(waiters_, &waiter);
    }
    return true;
  }

  void notify_one() {
    if (waiters_.empty()) return;
    waiters_.back()->is_woken = true;
    waiters_.back()->signal.notify_one();
    waiters_.pop_back();
  }

  void notify_all() {
    while (!waiters_.empty()) notify_one();
  }

 private:
  struct Waiter {
    std::condition_variable_any signal;
    bool is_woken{};
  };

  std::vector<Waiter*> waiters_;
};

}  // namespace braggd
