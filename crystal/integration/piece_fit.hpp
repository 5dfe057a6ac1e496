// Fits the spot shape, and the two pieces of a split crystal, to the counts of strong reflections in x, y and
// frame. The model is a mixture of one Gaussian for each piece and of stray spots, and is fitted by
// expectation-maximisation.
#pragma once

#include <span>

#include "crystal/integration/spot_widths.hpp"

namespace braggd {

/// The pieces of a split crystal are this far apart at most. Pieces further apart are indexed separately.
constexpr float widest_split_rad = radians(2.2);

/// Improves the shape, and the pieces if `widths` has two. Marks the spots that are strays.
void refine_pieces(std::span<SectorCurves> sectors, SpotWidths& widths);

/// Fits one piece and two pieces afresh, and takes two only if they fit clearly better.
void search_for_split(std::span<SectorCurves> sectors, SpotWidths& widths);

}  // namespace braggd
