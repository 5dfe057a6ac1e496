// A fixed number of threads that run jobs in the order in which they were posted.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace braggd {

/// Its destructor waits for the jobs that have begun, and drops the others. Asio's pool is not used, because
/// it hangs if one of its threads cannot be started.
class ThreadPool {
 public:
  /// Throws if the system refuses a thread.
  explicit ThreadPool(int threads);

  /// The job must not throw.
  void post(std::function<void()> job);

 private:
  void run(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> jobs_;
  std::vector<std::jthread> threads_;  // declared last, so that the threads stop first
};

}  // namespace braggd
