#pragma once

#include <vector>

#include "crystal/spots/centroid.hpp"

namespace braggd::cpu {

/// The sets of pixels that are joined by their sides.
std::vector<Component> connected_components(Bitmap pixels);

}  // namespace braggd::cpu
