// What both protocols need in order to play a series.
#pragma once

#include "model/experiment/detector_message.hpp"
#include "model/experiment/geometry_json.hpp"

namespace braggd {

/// The fields that both name alike: the beam centre and the detector's translation.
Json position_fields(const SeriesHeader& header);

/// Streams know only a detector that faces the beam, and no axis. This has the rest, or is null.
Json user_data_for(const SeriesHeader& header);

/// As an image of 32 bits.
Frame mask_image(const Bitmap& mask);

/// In bitshuffle-LZ4; with no data if it cannot be read.
Frame compressed_or_empty(const Frame& frame);

}  // namespace braggd
