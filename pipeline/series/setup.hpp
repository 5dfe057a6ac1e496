// From what the header, the options and the user data say to what a series starts with.
#pragma once

#include <memory>

#include "model/experiment/detector_message.hpp"
#include "model/results/merge_options.hpp"
#include "model/results/series.hpp"
#include "model/results/snapshot.hpp"

namespace braggd {

/// Gives the series a new id, unless it `revises` one. User data win over the rest of the header.
SeriesInfo describe_series(const SeriesHeader& header, std::int64_t first_frame,
                           const SeriesInfo* revises = nullptr, const SeriesInfo* continues = nullptr);

/// Its mask is null if the header has no image size.
Snapshot initial_snapshot(const SeriesHeader& header, const SeriesInfo& info, bool reduce_stills);

/// A detector's own mask tells bad pixels from saturated ones at once. Without one of the right size
/// that marks something, no pixel is known to work until a frame shows it.
std::shared_ptr<const PixelMask> initial_mask(const SeriesHeader& header, const Settings& settings = {});

MergeOptions merge_options(const SeriesInfo& series);

/// One message for each rejected setting, saying why.
std::vector<std::string> bad_settings(const SeriesHeader& header, const Settings& settings);

/// What keeps a series from having a geometry, in words.
std::string missing_geometry(const SeriesHeader& header, const Settings& settings);

/// Whether the first frame will complete its geometry.
bool lacks_only_size(const SeriesHeader& header, const Settings& settings);

}  // namespace braggd
