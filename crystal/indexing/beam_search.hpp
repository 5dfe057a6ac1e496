// Where else the beam could be (after Sauter, Grosse-Kunstleve and Adams 2004,
// doi:10.1107/S0021889804005874). A wrong beam centre leaves the direction search's peaks as they are, and
// shows only in their phases.
#pragma once

#include <span>
#include <vector>

#include "crystal/indexing/reciprocal_spot.hpp"
#include "model/backend/lattice_search.hpp"

namespace braggd {

/// Shifts of the spots, in pixels, that put the origin on a lattice point, the likeliest first. Some are
/// off by one index: only refinement can tell. The spots must be from a still or a narrow wedge.
std::vector<PixelPosition> likely_shifts(std::span<const ReciprocalSpot> reciprocal_spots,
                                         LatticeSearch& search);

}  // namespace braggd
