// Places the detector, from the header and the settings.
#pragma once

#include <string>

#include "model/experiment/detector_message.hpp"
#include "model/results/snapshot.hpp"

namespace braggd {

/// Lists the parts of the geometry that are unknown, separated by commas; empty if the geometry is complete.
std::string missing_geometry(const SeriesHeader& header, const Settings& settings);

/// A sentence on why the detector cannot be placed; empty if it can, or if values are merely missing.
std::string why_no_pose(const SeriesHeader& header, const Settings& settings);

/// Whether the geometry lacks only the image size, which the first frame will supply.
bool lacks_only_size(const SeriesHeader& header, const Settings& settings);

/// Takes the stated detector pose, or else a pose normal to the beam, and moves it to the stated distance and
/// beam centre. Tilts and a two-theta arm then turn it about the sample. No part may be missing.
Geometry place_detector(const SeriesHeader& header, const Settings& settings);

/// A file and a stream state the same experiment in different terms, which round differently. Rounding the
/// geometry to steps far finer than any header's accuracy makes the two identical to the bit, and their
/// results too.
void round_stated_geometry(Snapshot& snapshot);

}  // namespace braggd
