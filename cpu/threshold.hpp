// The dispersion threshold of spot finding, applied to a whole image on the CPU.
#pragma once

#include "crystal/spots/threshold.hpp"
#include "model/experiment/bitmap.hpp"
#include "model/results/spot.hpp"

namespace braggd::cpu {

/// Fills in `strong` and `invalid`, which must already have the image's size. Returns the number of
/// background pixels and their total counts.
PixelTotals threshold(const void* pixels, const ImageFormat& format, const Bitmap& masked, ValueLimits limits,
                      SpotThresholds thresholds, Bitmap& strong, Bitmap& invalid);

}  // namespace braggd::cpu
