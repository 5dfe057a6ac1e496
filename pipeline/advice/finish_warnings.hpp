// The warnings that finishing the data raises.
#pragma once

#include <vector>

#include "model/results/finished.hpp"
#include "model/results/series.hpp"

namespace braggd {

/// About frames that were left out, references that do not fit, an open choice of indexing, and resolution
/// limits that could not be used.
std::vector<Advice> finish_warnings(const FinishedData& finished, const MergeReport& report,
                                    const Settings& settings);

}  // namespace braggd
