#pragma once

#include <filesystem>

#include "model/results/merged.hpp"

namespace braggd {

/// Both throw std::system_error.
void write_merged_mtz(const MergedData& data, const std::filesystem::path& path);
/// Its rows go straight from the store to the file, so that any number fit.
void write_unmerged_mtz(const MergedData& data, const std::filesystem::path& path);

}  // namespace braggd
