#pragma once

#include <span>
#include <string>
#include <vector>

namespace braggd {

/// The program's arguments, with a value that was typed with spaces and without quotes, as in
/// `--cell 79 79 38 90 90 90` or `--space-group P 43 21 2`, put back together.
std::vector<std::string> rejoin_values(std::span<const char* const> words);

}  // namespace braggd
