// The warnings that the merged intensities raise.
#pragma once

#include <vector>

#include "model/results/series.hpp"

namespace braggd {

/// Before the final merge, returns only the warnings that more data are unlikely to overturn.
std::vector<Advice> merge_warnings(const Reduction& reduction, bool is_final);

}  // namespace braggd
