// Turns the unit cell and space group that a user gives into a lattice to search for.
#pragma once

#include <optional>
#include <string>

#include "model/experiment/lattice.hpp"
#include "model/experiment/settings.hpp"

namespace braggd {

/// The space group gives the centring. The user's choice of axes is kept where convention allows a choice.
/// Throws InputError if the space group is unknown or does not suit the cell.
KnownCrystal crystal_from(const Cell& cell, const std::optional<std::string>& space_group);

/// The same for the cell and the space group of the settings; empty if they have no cell.
inline std::optional<KnownCrystal> given_crystal(const Settings& settings) {
  return settings.cell ? std::optional(crystal_from(*settings.cell, settings.space_group)) : std::nullopt;
}

}  // namespace braggd
