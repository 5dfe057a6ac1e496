// Measures an integrating detector's read noise from an image's negative pixels.
#pragma once

#include "model/experiment/bitmap.hpp"
#include "support/bytes.hpp"

namespace braggd {

/// In counts, r.m.s., from a decoded image. It is 0 if no pixel is negative.
float read_noise_of(ByteSpan pixels, const ImageFormat& format, const Bitmap& masked);

}  // namespace braggd
