// Reads the file of `--split`, which names each frame's state.
#pragma once

#include <filesystem>
#include <string_view>

#include "model/experiment/split.hpp"

namespace braggd {

/// Each line has a frame's number and its state, or else only the state of the next frame. Throws InputError.
Split parse_split(std::string_view text);

/// Throws InputError, which names the file.
Split read_split_file(const std::filesystem::path& path);

}  // namespace braggd
