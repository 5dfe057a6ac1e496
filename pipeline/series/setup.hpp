// Combines the header, the options and the user data into the description, geometry and mask that a series
// starts with.
#pragma once

#include <memory>

#include "model/experiment/detector_message.hpp"
#include "model/results/merge_options.hpp"
#include "model/results/series.hpp"
#include "model/results/snapshot.hpp"
#include "pipeline/series/placement.hpp"

namespace braggd {

/// Gives the series a new id, unless it `revises` one. User data win over the rest of the header.
SeriesInfo describe_series(const SeriesHeader& header, std::int64_t first_frame,
                           const SeriesInfo* revises = nullptr, const SeriesInfo* continues = nullptr);

/// The snapshot for a series' first frames. Its mask is null if the header has no image size.
Snapshot initial_snapshot(const SeriesHeader& header, const SeriesInfo& info, bool reduce_stills);

/// A bad pixel and a saturated pixel can both read as all ones, and the detector's mask tells them apart. If
/// that mask is absent, empty or of the wrong size, no pixel is known to work until a frame shows a valid
/// count there.
std::shared_ptr<const PixelMask> initial_mask(const SeriesHeader& header, const Settings& settings = {});

/// Tells the frame what only the settings know of its stored values.
void describe_values(const SeriesHeader& header, const Settings& settings, Frame& frame);

MergeOptions merge_options(const SeriesInfo& series);

/// One message for each rejected setting, saying why.
std::vector<std::string> bad_settings(const SeriesHeader& header, const Settings& settings);

}  // namespace braggd
