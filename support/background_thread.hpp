// A thread that runs jobs in the background.
#pragma once

#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <future>

namespace braggd {

/// Runs the posted jobs one at a time, in order. The destructor waits for them all to finish.
class BackgroundThread {
 public:
  BackgroundThread() = default;
  BackgroundThread(const BackgroundThread&) = delete;
  BackgroundThread& operator=(const BackgroundThread&) = delete;
  ~BackgroundThread() { thread_.join(); }

  template <class Job>
  void post(Job job) {
    ++backlog_;
    boost::asio::post(thread_, [this, job = std::move(job)]() mutable {
      job();
      --backlog_;
    });
  }

  [[nodiscard]] int backlog() const { return backlog_; }

  /// Returns once every job that was posted earlier is done.
  void flush() {
    std::promise<void> reached;
    const std::future<void> done = reached.get_future();
    post([reached = std::move(reached)]() mutable { reached.set_value(); });
    done.wait();
  }

 private:
  std::atomic<int> backlog_{};
  boost::asio::thread_pool thread_{1};
};

}  // namespace braggd
