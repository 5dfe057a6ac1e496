// The GPU back end. This header needs no CUDA, and a build without it has no GPUs.
#pragma once

#include <memory>
#include <string>

#include "model/backend/renderer.hpp"
#include "model/backend/worker.hpp"

namespace braggd::gpu {

struct Gpus {
  int count{};
  std::string why_none;
};

Gpus find_gpus();

std::string gpu_name(int gpu_id);

/// Everything is allocated, planned and run once before this returns. A GPU that is silent for longer than
/// `patience` has failed.
Worker make_worker(int gpu_id, int lanes, Seconds patience = Seconds::max());

std::unique_ptr<Renderer> make_renderer(int gpu_id);
/// It has a stream of its own, so no frame waits for it.
std::unique_ptr<ScaleFitter> make_scale_fitter(int gpu_id, Seconds patience = Seconds::max());

}  // namespace braggd::gpu
