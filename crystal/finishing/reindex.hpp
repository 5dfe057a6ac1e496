// Puts a merge on other axes, in a space group that has the same point group.
#pragma once

#include <string>

#include "model/results/merged.hpp"
#include "model/results/still.hpp"

namespace braggd {

/// The new space group must make no merged reflection absent. `make_store` holds the reordered observations.
MergedData reindexed_merge(const MergedData& data, const Mat3& cb_op, const std::string& space_group,
                           const MakeStore& make_store);

/// Gives the crystals of the merged form the indices, and the cell, of the reindexed merge that `report` is
/// of.
PlacedStills reindexed_stills(PlacedStills placed, const Mat3& cb_op, const MergeReport& report,
                              const MakeStore& make_store);

}  // namespace braggd
