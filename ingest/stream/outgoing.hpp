// What the Stream1 and Stream2 writers share.
#pragma once

#include "model/experiment/detector_message.hpp"
#include "model/experiment/geometry_json.hpp"

namespace braggd {

/// The fields that have the same names in both protocols: the beam centre and the detector's translation.
Json position_fields(const SeriesHeader& header);

/// Settings for what a stream cannot state: a tilted detector's pose, the rotation axis, the polarisation and
/// wedges. Null if none is needed.
Json user_data_for(const SeriesHeader& header);

/// The mask as a 32-bit image, in which a masked pixel is 1.
Frame mask_image(const Bitmap& mask);

/// The frame in bitshuffle-LZ4, or an empty frame if it is corrupt.
Frame compressed_or_empty(const Frame& frame);

}  // namespace braggd
