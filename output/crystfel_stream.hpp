#pragma once

#include <filesystem>

#include "model/results/series.hpp"

namespace braggd {

/// Writes crystals.stream, and a file for each other form. Throws std::system_error.
void write_crystfel_streams(const PlacedStills& placed, const SeriesInfo& series,
                            const std::filesystem::path& folder);

}  // namespace braggd
