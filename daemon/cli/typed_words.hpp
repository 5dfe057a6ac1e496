// Repairs option values that the shell split at spaces.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace braggd {

/// Returns the program's arguments, after rejoining each value that was typed with spaces and no quotes, as
/// in `--cell 79 79 38 90 90 90` or `--space-group P 43 21 2`.
std::vector<std::string> rejoin_values(std::span<const char* const> words);

}  // namespace braggd
