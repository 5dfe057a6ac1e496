// Reads a rotation's results back from its folder.
#pragma once

#include <filesystem>

#include "model/results/integrated.hpp"

namespace braggd {

/// Reads results.h5 and summary.json, and takes the scaled intensities from unmerged.mtz if there is one.
/// Throws InputError, whose text names the file.
IntegratedSeries read_results_folder(const std::filesystem::path& folder);

/// The refined geometry in a results.h5. Throws InputError.
Geometry read_results_geometry(const std::filesystem::path& results);

}  // namespace braggd
