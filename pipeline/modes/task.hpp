// Work other than frames. A task runs on one of the pipeline's threads without its lock, and returns what is
// then to be done under the lock.
#pragma once

#include <functional>
#include <vector>

#include "model/backend/worker.hpp"

namespace braggd {

using Completion = std::function<void()>;

/// It does not throw.
template <class Tool>
using Task = std::function<Completion(Tool&)>;

struct Tasks {
  Task<Lane> for_model;  // if there is one, later frames wait for it, so it goes first
  std::vector<Task<Lane>> for_lanes;
  std::vector<Task<ScaleFitter>> for_mergers;
};

}  // namespace braggd
