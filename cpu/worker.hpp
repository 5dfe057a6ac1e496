// The CPU back end, which is also the reference that the GPU's results are tested against.
#pragma once

#include <memory>

#include "model/backend/renderer.hpp"
#include "model/backend/worker.hpp"

namespace braggd::cpu {

/// A lane is one of the worker's threads, and takes its own frames through every stage of analysis.
Worker make_worker(int lanes);
std::unique_ptr<Lane> make_lane();

std::unique_ptr<Renderer> make_renderer();
std::unique_ptr<ScaleFitter> make_scale_fitter();

}  // namespace braggd::cpu
