// Writes a rotation as DIALS's integrated.expt and integrated.refl, ready for dials.symmetry or dials.scale.
#pragma once

#include <filesystem>
#include <vector>

#include "model/results/integrated.hpp"

namespace braggd {

/// Each sweep is an experiment. The intensities are unscaled counts. Returns the files. Throws
/// std::system_error.
std::vector<std::filesystem::path> export_to_dials(const IntegratedSeries& series,
                                                   const std::filesystem::path& folder);

}  // namespace braggd
