// The L test (Padilla and Yeates 2003, doi:10.1107/S0907444903007947): twinning makes the intensities of
// neighbouring reflections more alike. The test needs no twin law, so it also detects a perfect twin that was
// merged in too high a point group.
#pragma once

#include <optional>
#include <span>

#include "crystal/symmetry/choices.hpp"
#include "model/results/merged.hpp"

namespace braggd {

/// Uses the reflections to `d_min` angstrom. They must be in the setting's asymmetric unit, sorted by index,
/// and `a_matrix` must refer to the same axes. Empty if there are too few pairs of reflections.
std::optional<Twinning> test_twinning(std::span<const MergedReflection> reflections,
                                      const GroupSetting& setting, const Mat3& a_matrix, double d_min);

/// The point groups that the crystal may really have, if it is a twin that was merged in too high a group.
/// Empty if the test has ruled twinning out, or if the lattice or the user fixed the point group.
std::vector<PointGroup> groups_of_a_twin(const FoundSymmetry& symmetry, const std::optional<Twinning>& test);

}  // namespace braggd
