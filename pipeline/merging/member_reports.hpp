// Names a merge's members in its report, and warns of those that are left out.
#pragma once

#include <span>
#include <vector>

#include "pipeline/modes/final_merge.hpp"

namespace braggd {

/// Gives each member its name, and its cell on the merged axes. Members with no name have had no frame, and
/// are dropped.
MergeReport with_named_members(MergeReport report, std::span<const Intensities> group);

/// With `of_empty_members`, a member with no intensities raises a warning too.
std::vector<Advice> member_warnings(const MergedData& merged, std::span<const Intensities> group,
                                    bool of_empty_members);

}  // namespace braggd
