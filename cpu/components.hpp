// Groups an image's spot pixels into connected components, which are the candidate spots.
#pragma once

#include <vector>

#include "crystal/spots/centroid.hpp"

namespace braggd::cpu {

/// Pixels are connected if they share a side; sharing a corner is not enough.
std::vector<Component> connected_components(Bitmap pixels);

}  // namespace braggd::cpu
