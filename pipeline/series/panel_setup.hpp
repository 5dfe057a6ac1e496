// What the start of a series needs to know of a detector's panels, beyond where they are.
#pragma once

#include "model/experiment/detector_layout.hpp"

namespace braggd {

/// The layout's bad pixels, and the pixels that are on no panel. Where two panels touch in the image, the
/// first line of the second is added, so that no spot joins pixels of both. The panels must lie inside the
/// image.
Bitmap unused_pixels(const DetectorLayout& layout, ImageSize size);

}  // namespace braggd
