// Saves the true values behind a simulated series, so that results can be compared with them.
#pragma once

#include <filesystem>

#include "simulate/simulation.hpp"

namespace braggd {

/// Writes truth.json (geometry, cell and each frame's orientation) and truth.hkl (intensities).
void write_truth(const Simulation& simulation, const std::filesystem::path& folder);

}  // namespace braggd
