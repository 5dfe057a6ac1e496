// Recognises ice rings from the excess of spots at their resolutions.
#pragma once

#include <vector>

#include "crystal/indexing/reciprocal_spot.hpp"
#include "model/results/snapshot.hpp"

namespace braggd {

/// Removes the spots on the `known` ice rings, and on the rings that these spots reveal. Returns only the
/// revealed rings. The spots must be sorted by resolution, lowest first.
IceRings remove_ice(std::vector<ReciprocalSpot>& reciprocal_spots, IceRings known = {});

/// Whether the interval `inverse_d` +/- `reach`, in 1/angstrom, overlaps any ice ring.
bool touches_ice_ring(float inverse_d, float reach);

}  // namespace braggd
