#pragma once

#include <optional>
#include <string>

#include "model/experiment/lattice.hpp"

namespace braggd {

/// The crystal that a user describes. The space group gives the centring. The user's choice of axes
/// is kept where convention leaves it free. Throws InputError if the two do not go together.
KnownCrystal crystal_from(const Cell& cell, const std::optional<std::string>& space_group);

}  // namespace braggd
