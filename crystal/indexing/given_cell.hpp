// Turns the unit cell and space group that a user gives into a lattice to search for.
#pragma once

#include <optional>
#include <string>

#include "model/experiment/lattice.hpp"

namespace braggd {

/// The space group gives the centring. The user's choice of axes is kept where convention allows a choice.
/// Throws InputError if the space group is unknown or does not suit the cell.
KnownCrystal crystal_from(const Cell& cell, const std::optional<std::string>& space_group);

}  // namespace braggd
