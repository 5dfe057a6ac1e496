// Sums an image's background in shells of 1/d, on the CPU.
#pragma once

#include <vector>

#include "crystal/spots/image_view.hpp"
#include "model/experiment/geometry.hpp"
#include "model/results/radial_profile.hpp"

namespace braggd::cpu {

std::vector<RadialSum> sum_radially(const ImageView& image, const GeometryView& geometry,
                                    RadialShells shells);

}  // namespace braggd::cpu
