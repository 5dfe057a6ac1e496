// Reads the integrated crystals of a CrystFEL stream, which may be far larger than memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "model/results/listed_crystal.hpp"

namespace braggd {

/// The file may be gzipped.
bool is_crystfel_stream(const std::filesystem::path& path);

/// A crystal's frame is its chunk's serial number, less 1. Returns the number of crystals that are damaged or
/// cut short, and so were skipped.
std::int64_t parse_crystfel_crystals(const std::function<bool(std::string& line)>& read_line,
                                     const CrystalSink& sink);

/// The same for a file. Throws InputError.
std::int64_t read_crystfel_crystals(const std::filesystem::path& path, const CrystalSink& sink);

}  // namespace braggd
