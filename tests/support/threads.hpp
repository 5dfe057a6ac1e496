#pragma once

#include "support/parallel.hpp"

namespace braggd::test {

/// Shares loops among this many threads, until the test ends.
struct WithThreads {
  explicit WithThreads(int threads) { set_parallel_threads(threads); }
  WithThreads(const WithThreads&) = delete;
  WithThreads& operator=(const WithThreads&) = delete;
  ~WithThreads() { set_parallel_threads(1); }
};

}  // namespace braggd::test
