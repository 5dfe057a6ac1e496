#include "output/write_queue.hpp"

#include <H5Cpp.h>
#include <pthread.h>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <ios>
#include <mutex>

namespace braggd {
namespace {

/// How often a waiting caller checks for a stall, and how long the destructor waits for the thread.
constexpr std::chrono::milliseconds write_tick{100};

/// Counts the threads that still wait for a disk after their queues were destroyed.
std::atomic<int> threads_left_behind;

Seconds processor_time(clockid_t thread_clock) {
  timespec time{};
  clock_gettime(thread_clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

struct WriteQueue::State {
  using Lock = std::unique_lock<std::mutex>;

  void fail(const std::string& why) {
    if (failure.empty()) failure = why;
    writes.clear();
    changed.notify_all();
  }

  /// One write may take minutes, so elapsed time does not show a stall. A thread that is making progress uses
  /// CPU time, and a stalled thread uses none.
  void check_for_stall() {
    if (!writing || Clock::now() - last_progress < write_tick) return;
    if (const Seconds used = processor_time(thread_clock); std::exchange(time_used, used) != used) {
      last_progress = Clock::now();
    } else if (Clock::now() - last_progress > limits.stall) {
      fail("the disk does not answer");
    }
  }

  template <class Condition>
  void wait_until(Lock& lock, Condition holds) {
    while (failure.empty() && !holds()) {
      changed.wait_for(lock, write_tick);
      check_for_stall();
    }
  }

  /// Runs one write without the lock. The function is taken by value, so that its captured data are also
  /// freed without the lock.
  std::string perform(Lock& lock, std::function<void()> write) {
    writing = true;
    last_progress = Clock::now();
    lock.unlock();
    std::string why = failure_of(std::exchange(write, {}));
    lock.lock();
    writing = false;
    return why;
  }

  /// The thread ends when it is idle, since a queue may last far longer than its writes.
  void run() {
    Lock lock(mutex);
    pthread_getcpuclockid(pthread_self(), &thread_clock);
    constexpr Seconds idle_timeout{1};  // longer than the gap between a running series' flushes
    while (changed.wait_for(lock, idle_timeout, [&] {
      return !writes.empty() || closed || !failure.empty();
    }) && !writes.empty()) {
      auto [bytes, write] = std::move(writes.front());
      writes.pop_front();
      if (const std::string why = perform(lock, std::move(write)); !why.empty()) fail(why);
      queued_bytes -= bytes;
      ++done;
      changed.notify_all();
    }
    if (!failure.empty() && clear_up) perform(lock, std::exchange(clear_up, {}));
    if (left_behind) --threads_left_behind;
    running = false;
    changed.notify_all();
  }

  WriteLimits limits;
  std::function<void()> clear_up;
  std::mutex mutex;  // guards every member below
  std::condition_variable changed;
  std::deque<std::pair<std::int64_t, std::function<void()>>> writes;
  std::int64_t queued_bytes{}, posted{}, done{};
  std::string failure;
  bool running{}, writing{}, closed{}, left_behind{};
  clockid_t thread_clock{};
  Seconds time_used{};
  Clock::time_point last_progress;
};

WriteQueue::WriteQueue(const WriteLimits& limits, std::function<void()> clear_up)
    : state_(std::make_shared<State>()) {
  state_->limits = limits;
  state_->clear_up = std::move(clear_up);
}

WriteQueue::~WriteQueue() {
  State::Lock lock(state_->mutex);
  state_->closed = true;
  state_->writes.clear();
  state_->changed.notify_all();
  if (!state_->changed.wait_for(lock, write_tick, [&] { return !state_->running; })) {
    state_->left_behind = true;
    ++threads_left_behind;
    thread_.detach();
  }
  if (thread_.joinable()) thread_.join();
}

void WriteQueue::post(std::int64_t bytes, std::function<void()> write) {
  State& state = *state_;
  State::Lock lock(state.mutex);
  const auto has_room = [&] {
    return state.queued_bytes == 0 || state.queued_bytes + bytes <= state.limits.queue_bytes;
  };
  if (state.limits.waits) state.wait_until(lock, has_room);
  if (!has_room()) state.fail("the disk is too far behind");

  state.check_for_stall();
  if (!state.failure.empty()) return;
  state.writes.emplace_back(bytes, std::move(write));
  state.queued_bytes += bytes;
  ++state.posted;
  state.changed.notify_all();
  if (std::exchange(state.running, true)) return;
  if (thread_.joinable()) thread_.join();
  thread_ = std::thread(&State::run, state_);
}

void WriteQueue::wait(Seconds longest) const {
  State::Lock lock(state_->mutex);
  const Clock::time_point start = Clock::now();
  state_->wait_until(lock, [&, posted = state_->posted] {
    return state_->done >= posted || Clock::now() - start > longest;
  });
}

std::string WriteQueue::failure() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->failure;
}

int WriteQueue::left_behind() { return threads_left_behind; }

std::string failure_of(const std::function<void()>& action) try {
  action();
  return "";
} catch (const std::ios::failure&) {
  return std::generic_category().message(errno);
} catch (const std::exception& error) {
  return error.what();
} catch (const H5::Exception& error) {
  return "HDF5: " + error.getDetailMsg();
}

}  // namespace braggd
