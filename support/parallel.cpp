#include "support/parallel.hpp"

#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include "support/thread_pool.hpp"

namespace braggd {
namespace {

struct Helpers {
  std::size_t count{};
  std::shared_ptr<ThreadPool> pool;
};

std::mutex helpers_mutex;
Helpers process_helpers;
thread_local Help own_help = Help::unless_paused;
std::atomic<int> helper_pauses;

bool is_refused(Help help) {
  return help == Help::none || (help == Help::unless_paused && helper_pauses > 0);
}

Helpers helpers_of_this_thread() {
  const std::scoped_lock lock(helpers_mutex);
  return is_refused(own_help) ? Helpers{} : process_helpers;
}

/// A helper may arrive after the loop has ended. It then finds no index left, and never touches `work`.
class SharedLoop {
 public:
  SharedLoop(std::size_t count, const std::function<void(std::size_t)>& work)
      : count_(count), work_(work), first_failed_(count) {}

  /// Takes indices until none is left, or until `must_leave()`.
  template <class MustLeave>
  void take_part(MustLeave must_leave) {
    const WithHelp alone(Help::none);  // the cores are already busy, so an inner loop would gain nothing
    std::size_t done = 0;
    for (; !must_leave(); ++done) {
      const std::size_t index = next_++;
      if (index >= count_) break;
      run(index);
    }
    const std::scoped_lock lock(mutex_);
    done_ += done;
    if (done_ == count_) ended_.notify_one();
  }

  void wait() {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [&] { return done_ == count_; });
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  void run(std::size_t index) try { work_(index); } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (index < first_failed_) error_ = std::current_exception();
    first_failed_ = std::min(first_failed_, index);
  }

  const std::size_t count_;
  const std::function<void(std::size_t)>& work_;
  std::atomic<std::size_t> next_{};
  std::mutex mutex_;  // guards every member below
  std::condition_variable ended_;
  std::size_t done_{}, first_failed_;
  std::exception_ptr error_;
};

}  // namespace

void set_parallel_threads(int threads) {
  const std::size_t count = std::max(threads - 1, 0);
  Helpers replacement{count, count > 0 ? std::make_shared<ThreadPool>(count) : nullptr};
  const std::scoped_lock lock(helpers_mutex);
  std::swap(process_helpers, replacement);
}

void for_each_index(std::size_t count, const std::function<void(std::size_t)>& work) {
  const Helpers helpers = count > 1 ? helpers_of_this_thread() : Helpers{};
  if (helpers.count == 0) {
    for (std::size_t i = 0; i < count; ++i) work(i);
    return;
  }
  const auto loop = std::make_shared<SharedLoop>(count, work);
  for (std::size_t i = 0; i < std::min(helpers.count, count - 1); ++i)
    helpers.pool->post([loop, help = own_help] { loop->take_part([=] { return is_refused(help); }); });
  loop->take_part([] { return false; });
  loop->wait();
}

WithHelp::WithHelp(Help help) : earlier_(std::exchange(own_help, help)) {}
WithHelp::~WithHelp() { own_help = earlier_; }

HelpersPaused::HelpersPaused() { ++helper_pauses; }
HelpersPaused::~HelpersPaused() { --helper_pauses; }

}  // namespace braggd
