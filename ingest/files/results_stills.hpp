// Reads a serial run's crystals back from its results.h5, a few at a time.
#pragma once

#include <filesystem>

#include "model/results/listed_crystal.hpp"

namespace braggd {

/// `wavelength` serves for files that have none for each crystal. Throws InputError, whose text names the
/// file.
void read_results_stills(const std::filesystem::path& results, float wavelength, const CrystalSink& sink);

}  // namespace braggd
