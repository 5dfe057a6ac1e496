// The GPU back end. This header needs no CUDA; a build without CUDA reports that it has no GPUs.
#pragma once

#include <memory>
#include <string>

#include "model/backend/renderer.hpp"
#include "model/backend/worker.hpp"

namespace braggd::gpu {

struct Gpus {
  int count{};
  std::string unavailable_reason;  // if `count` is 0, the reason, for the user
};

Gpus find_gpus();

std::string gpu_name(int gpu_id);

/// The cores of the GPU's NUMA node; empty if the system does not tell.
Cores cores_beside(int gpu_id);

/// Allocates the buffers, plans the FFTs and runs the kernels once, so that the first frame is not delayed. A
/// GPU that does not answer within `timeout` counts as failed. Up to `spare_lanes` more are made if the GPU
/// has memory to spare.
Worker make_worker(int gpu_id, int lanes, Seconds timeout = Seconds::max(), int spare_lanes = 0);

std::unique_ptr<Renderer> make_renderer(int gpu_id);
/// The fitter has its own CUDA stream, so that no frame waits for scaling.
std::unique_ptr<ScaleFitter> make_scale_fitter(int gpu_id, Seconds timeout = Seconds::max());

}  // namespace braggd::gpu
