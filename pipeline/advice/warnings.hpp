// The warnings that a series' model and its merge raise, in words and figures.
#pragma once

#include <vector>

#include "crystal/indexing/list_indexer.hpp"
#include "model/series.hpp"

namespace braggd {

/// Where the data say that the header is stale.
std::vector<Advice> header_warnings(const Experiment& header, const RefinedExperiment& refined);

Advice hot_pixels_warning(int pixels);
Advice ice_warning(std::int64_t frames);
Advice second_lattice_warning(std::int64_t frames, std::int64_t indexed_frames);

Advice strangers_warning(int series);

/// Until the merge `is_final`, only those that more data will not take back.
std::vector<Advice> merge_warnings(const Reduction& reduction, bool is_final);

}  // namespace braggd
