// Writes the finished data as an mmCIF structure-factor file, for deposition.
#pragma once

#include <filesystem>

#include "model/results/finished.hpp"
#include "output/provenance.hpp"

namespace braggd {

/// The first block has the merged data and their statistics. The second has the observations of `merged` that
/// they were made from, if it has any. Throws std::system_error.
void write_final_cif(const FinishedData& data, const MergedData& merged, const Provenance& provenance,
                     const std::filesystem::path& path);

}  // namespace braggd
