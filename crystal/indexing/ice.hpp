// Recognises ice rings from the excess of spots at their resolutions.
#pragma once

#include <vector>

#include "crystal/indexing/reciprocal_spot.hpp"
#include "crystal/spots/shadows.hpp"
#include "model/results/snapshot.hpp"

namespace braggd {

/// Removes the spots on the `known` ice rings, and on the rings that these spots reveal. Returns only the
/// revealed rings. The spots must be sorted by resolution, lowest first.
IceRings remove_ice(std::vector<ReciprocalSpot>& reciprocal_spots, IceRings known = {});

/// Whether a spot of this shape, at `inverse_d` in 1/angstrom, touches any of the `rings` within `sigmas`.
/// The spot's narrowest width is taken, since an arc is long only along its ring.
bool touches_ice_ring(IceRings rings, const GeometryView& geometry, float inverse_d, Covariance shape,
                      float sigmas);

/// The ice rings that stand out from the background, which they do even if they are too smooth to have spots.
IceRings rings_in_background(const RadialBackground& background);

}  // namespace braggd
