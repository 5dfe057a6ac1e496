// Fits the width and the tails of the rocking curve to how reflections' counts divide among their frames.
#pragma once

#include <span>

#include "crystal/integration/spot_widths.hpp"

namespace braggd {

/// Moves `widths` towards the likeliest values. If `is_rough`, they may start far from those.
void fit_rocking_curve(std::span<const SectorCurves> sectors, bool is_rough, SpotWidths& widths);

}  // namespace braggd
