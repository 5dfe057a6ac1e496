// Opens a frame that is no longer in memory from the facility's file, and analyses it again on the CPU.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "daemon/http/previews.hpp"
#include "ingest/files/allowed_folders.hpp"
#include "output/history.hpp"

namespace braggd {

/// The preview of a series' frame, or else of the frame with the most spots. If there is none, the result has
/// only `unavailable`, which says why. Throws std::out_of_range for an unknown series.
Json preview_from_file(const History& history, const std::string& id, std::optional<std::int64_t> frame,
                       const AllowedFolders& allowed, Previews& previews);

}  // namespace braggd
