#pragma once

#include <vector>

#include "crystal/indexing/reciprocal_spot.hpp"
#include "model/results/snapshot.hpp"

namespace braggd {

/// Removes the spots on ice's powder rings: the `known` ones, and those that these spots themselves show,
/// which are returned. `spots` are sorted by resolution.
IceRings remove_ice(std::vector<ReciprocalSpot>& reciprocal_spots, IceRings known = {});

/// Whether a reflection that reaches `reach` either way from `inverse_d` touches any of the rings.
bool touches_ice_ring(float inverse_d, float reach);

}  // namespace braggd
