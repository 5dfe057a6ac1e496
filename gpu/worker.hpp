// The GPU back end. This header needs no CUDA, and a build without it has no cards.
#pragma once

#include <memory>
#include <string>

#include "model/renderer.hpp"
#include "model/worker.hpp"

namespace braggd::gpu {

struct Cards {
  int count{};
  std::string why_none;
};

Cards find_cards();

std::string card_name(int card);

/// Everything is allocated, planned and run once before this returns. A card that is silent for longer than
/// `patience` has failed.
Worker make_worker(int card, int lanes, Seconds patience = Seconds::max());

std::unique_ptr<Renderer> make_renderer(int card);
/// It has a stream of its own, so no frame waits for it.
std::unique_ptr<ScaleFitter> make_scale_fitter(int card, Seconds patience = Seconds::max());

}  // namespace braggd::gpu
