// The L test (Padilla and Yeates 2003, doi:10.1107/S0907444903007947): twinning makes neighbouring
// reflections more alike. It needs no twin law, and so also sees a perfect twin that was merged too high.
#pragma once

#include <optional>
#include <span>

#include "crystal/symmetry/choices.hpp"
#include "model/results/merged.hpp"

namespace braggd {

/// Uses reflections to `d_min`. `a_matrix` is that of their indices. Empty if there are too few.
std::optional<Twinning> test_twinning(std::span<const MergedReflection> reflections,
                                      const GroupSetting& setting, const Mat3& a_matrix, double d_min);

/// The point groups that the crystal may really have, if it is a twin that was merged too high. None once the
/// test has ruled twinning out, or if the group was given.
std::vector<PointGroup> groups_of_a_twin(const FoundSymmetry& symmetry, const std::optional<Twinning>& test);

}  // namespace braggd
