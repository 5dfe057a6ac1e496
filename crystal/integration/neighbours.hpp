// Finds which predicted reflections may overlap.
#pragma once

#include <vector>

#include "model/results/shoebox.hpp"

namespace braggd {

/// Lists each predicted reflection's neighbours: the reflections whose signal may reach its signal pixels or
/// its background ring on some frame.
ShoeboxPlan with_neighbours(std::vector<PredictedReflection> predictions);

}  // namespace braggd
