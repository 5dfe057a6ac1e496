// Writes the model as it was fitted, which is the one that lies in the maps.
#pragma once

#include <filesystem>

#include "model/results/finished.hpp"
#include "output/provenance.hpp"

namespace braggd {

/// The data must have a map. Throws std::system_error.
void write_fitted_pdb(const FinishedData& data, const Provenance& provenance,
                      const std::filesystem::path& path);

}  // namespace braggd
