// The cores that threads may run on.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace braggd {

/// The system's numbers of some cores, in rising order.
using Cores = std::vector<int>;

/// Those of the calling thread, which taskset and Slurm restrict.
Cores allowed_cores();

/// Reads one of Linux's lists, such as "0-3,8".
Cores parse_cores(const std::string& list);

/// Where to keep each worker's threads, given the cores that are `beside` its device. A worker is left free,
/// with an empty list, unless those cores can hold the threads of every worker that shares them. A far core
/// is better than none.
std::vector<Cores> place_workers(std::span<const Cores> beside, const Cores& allowed, int threads_each);

/// Keeps the calling thread on some cores while this object lives, unless there are none. Memory that the
/// thread touches first then lies on their NUMA node.
class OnCores {
 public:
  explicit OnCores(const Cores& cores);
  OnCores(const OnCores&) = delete;
  OnCores& operator=(const OnCores&) = delete;
  ~OnCores();

 private:
  Cores before_;
};

}  // namespace braggd
