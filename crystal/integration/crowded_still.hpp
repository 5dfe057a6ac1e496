// Integrates again the reflections of a still that overlap each other or lie on an ice ring.
#pragma once

#include <span>

#include "model/backend/worker.hpp"
#include "model/results/frame_result.hpp"

namespace braggd {

/// `crystals` have been integrated on image number `image` of the lane's batch, each alone and by its own
/// plan. Nothing is done, and the lane is not called, if the frame has no ice and its spots are far apart.
void resolve_overlaps_and_ice(std::span<IndexedCrystal> crystals, std::span<const IntegrationPlan> plans,
                              IceRings ice, Lane& lane, int image);

}  // namespace braggd
