#pragma once

#include "crystal/spots/threshold.hpp"
#include "model/experiment/bitmap.hpp"
#include "model/results/spot.hpp"

namespace braggd::cpu {

/// Fills in the two bitmaps, which have the image's size, and returns the background's totals.
PixelTotals threshold(const void* pixels, const ImageFormat& format, const Bitmap& masked, ValueLimits limits,
                      Bitmap& strong, Bitmap& invalid);

}  // namespace braggd::cpu
