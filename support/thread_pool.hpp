// A fixed number of threads that run jobs in the order in which they were posted.
#pragma once

#include <functional>
#include <memory>

namespace braggd {

/// Wraps Asio's pool, whose headers are slow to compile.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  /// Waits for the jobs that have begun, and drops the others.
  ~ThreadPool();

  /// The job must not throw.
  void post(std::function<void()> job);

 private:
  struct Threads;
  std::unique_ptr<Threads> threads_;
};

}  // namespace braggd
