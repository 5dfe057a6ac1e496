// Writes intensities, amplitudes and map coefficients as MTZ files.
#pragma once

#include <filesystem>

#include "model/results/finished.hpp"
#include "output/provenance.hpp"

namespace braggd {

/// These functions throw std::system_error if the file cannot be written.
void write_merged_mtz(const MergedData& data, const std::filesystem::path& path);
/// The observations go straight from their store to the file, so they need not fit in memory.
void write_unmerged_mtz(const MergedData& data, const std::filesystem::path& path);

void write_final_mtz(const FinishedData& data, const Provenance& provenance,
                     const std::filesystem::path& path);

/// The data must have a map.
void write_maps_mtz(const FinishedData& data, const Provenance& provenance,
                    const std::filesystem::path& path);

void write_difference_mtz(const FinishedData& data, const DifferenceMap& map, const Provenance& provenance,
                          const std::filesystem::path& path);

}  // namespace braggd
