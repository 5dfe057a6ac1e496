#pragma once

#include <memory>

#include "model/backend/renderer.hpp"
#include "model/backend/worker.hpp"

namespace braggd::cpu {

/// Each lane analyses its own frames on one thread.
Worker make_worker(int lanes);
std::unique_ptr<Lane> make_lane();

std::unique_ptr<Renderer> make_renderer();
std::unique_ptr<ScaleFitter> make_scale_fitter();

}  // namespace braggd::cpu
