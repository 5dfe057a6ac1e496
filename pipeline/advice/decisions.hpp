// What the beamline should do about a series' data, in words and figures. Grid scans have a file of their
// own.
#pragma once

#include "crystal/spots/overloads.hpp"
#include "model/results/series.hpp"

namespace braggd {

/// Each gives all that now holds, whether or not it has been said before.
std::vector<Advice> overload_advice(const OverloadCounts& counts, const Settings& settings);
/// `frames` is how far the merge goes into the last sweep's series.
std::vector<Advice> damage_advice(const MergedData& merged, std::int64_t frames, const Settings& settings);
/// `reached` is the first frame that has not been analysed.
std::optional<Advice> enough_data(const MergeReport& report, std::int64_t reached);

}  // namespace braggd
