// A task is any work other than a frame's first analysis. It runs on a pipeline thread without the pipeline's
// lock, and returns a completion, which is then run under the lock.
#pragma once

#include <functional>
#include <vector>

#include "model/backend/worker.hpp"

namespace braggd {

using Completion = std::function<void()>;

/// A task must not throw.
template <class Tool>
using Task = std::function<Completion(Tool&)>;

struct Tasks {
  Task<Lane> for_model;  // may be empty; it runs first, because later frames wait for it
  std::vector<Task<Lane>> for_lanes;
  std::vector<Task<ScaleFitter>> for_mergers;
};

}  // namespace braggd
