// Tests for the usual wrong answers of indexing: a multiple of the true cell, or a fraction of it.
#pragma once

#include <optional>
#include <span>

#include "crystal/indexing/lattice_fit.hpp"

namespace braggd {

/// Returns the axes of a smaller cell, if far more indexed spots than chance would give obey a reflection
/// condition such as "h + k is even".
std::optional<Mat3> smaller_cell(const LatticeFit& fit);

/// Whether most indexed spots obey a condition that the origin breaks, such as "h + k is odd". A wrong beam
/// centre gives such a solution.
bool misses_the_origin(const LatticeFit& fit);

/// Returns the axes of a larger cell, if many unindexed spots have half-integer or third-integer indices.
std::optional<Mat3> larger_cell(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots);

}  // namespace braggd
