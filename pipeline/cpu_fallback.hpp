#pragma once

#include "model/backend/worker.hpp"

namespace braggd {

struct Fallback {
  std::function<std::unique_ptr<Lane>()> make_lane;
  std::function<std::unique_ptr<ScaleFitter>()> make_scale_fitter;
};

/// The same worker, but a call that throws CardFailure retires the GPU, and is made again on the fallback,
/// as are all later ones. So work in flight is not lost, and what felled one GPU is never dealt to another.
Worker with_cpu_fallback(Worker worker, std::shared_ptr<GpuHealth> health, const Fallback& fallback);

}  // namespace braggd
