// Keeps a worker running on the CPU after its GPU has failed.
#pragma once

#include "model/backend/worker.hpp"

namespace braggd {

/// Makes the CPU's replacements for a GPU's lanes (its threads of analysis) and scale fitters.
struct Fallback {
  std::function<std::unique_ptr<Lane>()> make_lane;
  std::function<std::unique_ptr<ScaleFitter>()> make_scale_fitter;
};

/// Wraps a worker so that a call that throws GpuFailure retires the GPU and is repeated on the fallback,
/// which also takes all later calls. Work in progress is therefore not lost, and a frame that made one GPU
/// fail is never given to another GPU.
Worker with_cpu_fallback(Worker worker, std::shared_ptr<GpuHealth> health, const Fallback& fallback);

}  // namespace braggd
