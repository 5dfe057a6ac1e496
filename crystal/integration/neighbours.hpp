#pragma once

#include <vector>

#include "model/results/shoebox.hpp"

namespace braggd {

/// Lists, for each predicted reflection, the others whose signal may reach its pixels or its background's on
/// some frame.
ShoeboxPlan with_neighbours(std::vector<PredictedReflection> predictions);

}  // namespace braggd
