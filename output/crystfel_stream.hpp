// Writes a serial run's crystals in CrystFEL's stream format.
#pragma once

#include <filesystem>
#include <functional>

#include "model/results/series.hpp"
#include "output/stored_still.hpp"

namespace braggd {

/// Writes crystals.stream for the commonest crystal form (a set of crystals whose cells agree), and one more
/// file for each other form. While each block of crystals is being written, the calling thread passes it to
/// `meanwhile`. Throws std::system_error.
void write_crystfel_streams(const PlacedStills& placed, const SeriesInfo& series,
                            const std::filesystem::path& folder,
                            const std::function<void(std::span<const StoredStill>)>& meanwhile);

/// Writes the geometry as a CrystFEL geometry file.
void write_refined_geometry(const Geometry& geometry, const SeriesInfo& series,
                            const std::filesystem::path& folder);

}  // namespace braggd
