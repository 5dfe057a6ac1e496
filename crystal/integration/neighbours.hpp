// Finds which predicted reflections lie close together.
#pragma once

#include <vector>

#include "model/results/shoebox.hpp"

namespace braggd {

/// Lists each predicted reflection's neighbours: the reflections whose signal may reach its signal pixels,
/// its flanks or its background ring.
ShoeboxPlan with_neighbours(std::vector<PredictedReflection> predictions, ShoeboxRadii radii);

}  // namespace braggd
