// Writes merged and unmerged intensities as MTZ files.
#pragma once

#include <filesystem>

#include "model/results/merged.hpp"

namespace braggd {

/// Both functions throw std::system_error if the file cannot be written.
void write_merged_mtz(const MergedData& data, const std::filesystem::path& path);
/// The observations go straight from their store to the file, so they need not fit in memory.
void write_unmerged_mtz(const MergedData& data, const std::filesystem::path& path);

}  // namespace braggd
