// Advice that beamline control can act on: overloads, radiation damage and enough data. The decisions of grid
// scans are in grid_watcher.hpp.
#pragma once

#include "crystal/spots/overloads.hpp"
#include "model/results/series.hpp"

namespace braggd {

/// Each of these functions returns all the advice that applies, even if it was already published.
std::vector<Advice> overload_advice(const OverloadCounts& counts, const Settings& settings);
/// `frames` is the frame number that the merge has reached in the series of its last sweep.
std::vector<Advice> damage_advice(const MergedData& merged, std::int64_t frames, const Settings& settings);
/// Whether the anomalous signal reaches `target_anomalous_resolution`. True if there is no such target.
bool has_anomalous_signal_wanted(const MergeReport& report, const Settings& settings);

/// `reached` is one more than the highest frame number that was analysed.
std::optional<Advice> enough_data(const MergeReport& report, std::int64_t reached);

}  // namespace braggd
