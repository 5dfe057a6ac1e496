// The search for the true beam centre (after Sauter, Grosse-Kunstleve and Adams 2004,
// doi:10.1107/S0021889804005874). A wrong beam centre leaves the heights of the direction search's Fourier
// peaks unchanged, and shows only in their phases.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "crystal/indexing/reciprocal_spot.hpp"
#include "model/backend/lattice_search.hpp"

namespace braggd {

struct OriginClues {
  /// The shifts of the spots, in pixels, that put the origin on a lattice point, the likeliest first. Some
  /// are wrong by one Miller index, which only refinement can detect.
  std::vector<PixelPosition> shifts;
  /// The smallest shift that does so. Where lattice points lie close together, it may not be among the
  /// likeliest.
  std::optional<PixelPosition> least_shift;
  /// Of the spots nearest to the origin, the position of the one that most surely belongs to the lattice.
  std::optional<std::size_t> lattice_spot;
};

/// The spots must come from a still or a narrow wedge, and be sorted by resolution, lowest first. There are
/// no clues if they show no lattice.
OriginClues find_origins(std::span<const ReciprocalSpot> reciprocal_spots, LatticeSearch& search);

}  // namespace braggd
