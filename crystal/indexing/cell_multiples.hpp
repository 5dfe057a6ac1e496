// The usual wrong answers of indexing: a multiple of the true cell, or a fraction of it.
#pragma once

#include <optional>
#include <span>

#include "crystal/indexing/lattice_fit.hpp"

namespace braggd {

/// The axes of a smaller cell, if far more indexed spots than chance would give obey a rule such as "h + k is
/// even".
std::optional<Mat3> smaller_cell(const LatticeFit& fit);

/// Whether most obey a rule such as "h + k is odd". A wrong beam centre gives such a cell.
bool misses_the_origin(const LatticeFit& fit);

/// The axes of a larger cell, if many of the other spots lie at halves or thirds of this lattice.
std::optional<Mat3> larger_cell(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots);

}  // namespace braggd
