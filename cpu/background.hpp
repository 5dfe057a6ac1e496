// Sums an image's background in small square bins, from which shadows are recognised.
#pragma once

#include <vector>

#include "crystal/spots/background_bins.hpp"

namespace braggd::cpu {

/// Gives the same result as calling `background_in_bin` for every bin, but reads the image row by row.
std::vector<Sample> bin_background(const ImageView& image);

}  // namespace braggd::cpu
