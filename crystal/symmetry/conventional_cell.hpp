// Finds the Bravais lattice and the conventional cell of a reduced cell with known symmetry.
#pragma once

#include <span>

#include "model/experiment/lattice.hpp"

namespace braggd {

struct ConventionalSetting {
  Bravais bravais{};
  Mat3 cb_op;  // from the reduced axes to the conventional ones
};

/// The setting of International Tables: b unique and C-centred for monoclinic, a < b < c where the
/// choice is free, and hexagonal obverse axes for rhombohedral. `rotations` is the lattice's point group.
ConventionalSetting conventional_setting(const Mat3& reduced_axes, std::span<const Mat3> rotations);

}  // namespace braggd
