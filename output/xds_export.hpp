// Writes a rotation as XDS_ASCII.HKL, with an XDS.INP to process its images again.
#pragma once

#include <filesystem>
#include <vector>

#include "model/results/integrated.hpp"

namespace braggd {

/// The format has one orientation, so further sweeps go to XDS_ASCII_2.HKL and so on. Returns the files.
/// Throws std::system_error.
std::vector<std::filesystem::path> export_to_xds(const IntegratedSeries& series,
                                                 const std::filesystem::path& folder);

}  // namespace braggd
