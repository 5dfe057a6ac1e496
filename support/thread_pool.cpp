#include "support/thread_pool.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace braggd {

struct ThreadPool::Threads : boost::asio::thread_pool {
  using thread_pool::thread_pool;
};

ThreadPool::ThreadPool(int threads) : threads_(std::make_unique<Threads>(threads)) {}
ThreadPool::~ThreadPool() = default;

void ThreadPool::post(std::function<void()> job) { boost::asio::post(*threads_, std::move(job)); }

}  // namespace braggd
