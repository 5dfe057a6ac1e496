#include "support/thread_pool.hpp"

#include <system_error>
#include <utility>

namespace braggd {

ThreadPool::ThreadPool(int threads) try {
  while (std::ssize(threads_) < threads) threads_.emplace_back(std::bind_front(&ThreadPool::run, this));
} catch (const std::system_error& error) {
  throw std::system_error(error.code(), "a thread cannot be started; give fewer --threads");
}

void ThreadPool::post(std::function<void()> job) {
  const std::scoped_lock lock(mutex_);
  jobs_.push_back(std::move(job));
  posted_.notify_one();
}

void ThreadPool::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (posted_.wait(lock, stop, [&] { return !jobs_.empty(); }) && !stop.stop_requested()) {
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    std::exchange(job, {})();
    lock.lock();
  }
}

}  // namespace braggd
