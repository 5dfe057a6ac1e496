#pragma once

#include <vector>

#include "crystal/spots/background_bins.hpp"

namespace braggd::cpu {

/// `background_in_bin` for every bin.
std::vector<Sample> bin_background(const ImageView& image);

}  // namespace braggd::cpu
