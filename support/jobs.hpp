// Runs long jobs that write files, each on a thread of its own. Loops are shared by support/parallel.hpp.
#pragma once

#include <functional>
#include <future>
#include <vector>

namespace braggd {

using Jobs = std::vector<std::function<void()>>;

/// The first job runs on the calling thread. If a job throws, the others still finish before the call ends.
inline void run_together(const Jobs& jobs) {
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < jobs.size(); ++i) others.push_back(std::async(std::launch::async, jobs[i]));
  if (!jobs.empty()) jobs.front()();
  for (std::future<void>& other : others) other.get();
}

}  // namespace braggd
