// The true point groups that a twin may hide.
#pragma once

#include <optional>
#include <vector>

#include "crystal/symmetry/choices.hpp"
#include "model/results/pathologies.hpp"

namespace braggd {

/// The point groups that the crystal may really have, if it is a twin that was merged in too high a group.
/// Empty if the test has ruled twinning out or found the law, or if the lattice or the user fixed the point
/// group.
std::vector<PointGroup> groups_of_a_twin(const FoundSymmetry& symmetry, const std::optional<Twinning>& test);

}  // namespace braggd
