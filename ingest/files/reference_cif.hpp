// Reads a model, or merged reflections, from an mmCIF file's first block.
#pragma once

#include <optional>
#include <string_view>

#include "model/experiment/reference.hpp"

namespace braggd {

/// The cell, the space group and the flags are as the file gives them, unchecked. Throws InputError.
Reference reference_from_cif(std::string_view text);

/// Throws InputError unless the numbers can be a Miller index.
Miller checked_index(double h, double k, double l);

/// Empty if the number is missing, or cannot be a free flag.
std::optional<int> checked_flag(double flag);

}  // namespace braggd
