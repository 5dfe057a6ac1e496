// Writes a simulated series as NXmx.
#pragma once

#include <filesystem>

#include "ingest/player.hpp"

namespace braggd {

/// Writes master.h5 and data_000001.h5. The header must state a wavelength and a detector pose.
/// `on_frame` is called after each frame, to show progress.
void write_nxmx(
    const StoredSeries& series, const std::filesystem::path& folder, int threads,
    const std::function<void()>& on_frame = [] {});

}  // namespace braggd
