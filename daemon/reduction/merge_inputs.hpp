// Reads what `braggd merge` is given: results folders, CrystFEL streams, and files of unmerged intensities.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "pipeline/modes/final_merge.hpp"

namespace braggd {

struct MergeInput {
  std::filesystem::path path;
  std::string name;  // for the list of members
};

/// One member for each input. A group's folder gives its own members, and a lone file of several sweeps gives
/// one for each. Adds a warning for each input that is repeated or partly damaged. Throws InputError.
std::vector<Intensities> read_merge_inputs(std::span<const MergeInput> inputs, std::vector<Advice>& warnings);

}  // namespace braggd
