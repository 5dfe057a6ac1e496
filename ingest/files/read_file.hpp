// Reads a file into memory, decompressing it if need be.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace braggd {

/// The whole of a plain, .gz or .bz2 file. Throws InputError.
std::vector<std::uint8_t> read_file(const std::filesystem::path& path);

}  // namespace braggd
