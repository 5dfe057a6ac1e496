// Reads a rotation's results back from its folder.
#pragma once

#include <filesystem>

#include "model/results/integrated.hpp"

namespace braggd {

/// Reads results.h5 and summary.json, and takes the scaled intensities from unmerged.mtz if there is one.
/// Throws InputError, whose text names the file.
IntegratedSeries read_results_folder(const std::filesystem::path& folder);

/// The sweeps that have reflections, without their scaled intensities. Throws InputError, whose text names
/// the file.
std::vector<IntegratedSweep> read_results_sweeps(const std::filesystem::path& results, double step_rad);

/// The refined geometry in a results.h5. Throws InputError.
Geometry read_results_geometry(const std::filesystem::path& results);

/// The first file of the frames that a results.h5 is from; empty if it names none, or cannot be read.
std::string read_first_image_file(const std::filesystem::path& results);

}  // namespace braggd
