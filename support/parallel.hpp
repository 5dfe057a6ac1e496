// Shares a loop between the calling thread and the process's helper threads. Each turn of such a loop writes
// only its own results, so no result depends on the number of threads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <vector>

#include "support/jobs.hpp"
#include "support/vector.hpp"

namespace braggd {

/// The number of threads that share a loop, with the caller. It is 1 until this is called.
void set_parallel_threads(int threads);

/// Calls `work` with each index below `count`, in any order. The caller never waits for a helper that is busy
/// with another loop. If calls throw, the exception of the lowest index is passed on, and higher indices may
/// or may not have had their turn.
void for_each_index(std::size_t count, const std::function<void(std::size_t)>& work);

/// The same for turns that are too short to be dealt out singly. Calls `work(first, end)` on ranges of at
/// most `length` indices.
template <class Work>
void for_each_range(std::size_t count, std::size_t length, Work work) {
  for_each_index(divide_up(count, length),
                 [&](std::size_t range) { work(range * length, std::min((range + 1) * length, count)); });
}

/// The results of `make` for each index below `count`.
template <class Make>
auto map_indices(std::size_t count, Make make) {
  using Result = std::invoke_result_t<Make, std::size_t>;
  static_assert(!std::is_same_v<Result, bool>, "threads cannot share a vector of bits");
  std::vector<Result> results(count);
  for_each_index(count, [&](std::size_t i) { results[i] = make(i); });
  return results;
}

/// Calls `work(first, end, results)` as `for_each_range` does, and joins the lists that it fills, in order.
template <class Result, class Work>
std::vector<Result> gather_ranges(std::size_t count, std::size_t length, Work work) {
  std::vector<std::vector<Result>> lists(divide_up(count, length));
  for_each_range(count, length,
                 [&](std::size_t first, std::size_t end) { work(first, end, lists[first / length]); });
  std::size_t total = 0;
  for (const std::vector<Result>& list : lists) total += list.size();
  std::vector<Result> all;
  all.reserve(total);
  for (std::vector<Result>& list : lists) std::ranges::move(list, std::back_inserter(all));
  return all;
}

inline void run_in_parallel(const Jobs& jobs) {
  for_each_index(jobs.size(), [&](std::size_t i) { jobs[i](); });
}

enum class Help {
  none,
  unless_paused,
  always,  // for work that frames wait for
};

/// Sets the help that this thread's loops get, while the object lives. It is otherwise `unless_paused`.
class WithHelp {
 public:
  explicit WithHelp(Help help);
  WithHelp(const WithHelp&) = delete;
  WithHelp& operator=(const WithHelp&) = delete;
  ~WithHelp();

 private:
  Help earlier_;
};

/// While any such object lives, the loops that can be paused run without helpers, and the helpers leave those
/// that they are in.
class HelpersPaused {
 public:
  HelpersPaused();
  HelpersPaused(const HelpersPaused&) = delete;
  HelpersPaused& operator=(const HelpersPaused&) = delete;
  ~HelpersPaused();
};

}  // namespace braggd
