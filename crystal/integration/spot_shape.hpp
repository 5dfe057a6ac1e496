// How wide spots are across the detector, from those that were found and indexed.
#pragma once

#include <vector>

#include "model/results/reflection.hpp"

namespace braggd {

/// Symmetric matrices, as vectors.
struct ShapeSample {
  Vec3 shape;   // about the predicted position, so that the ellipse allows for errors of prediction
  Vec3 radial;  // the outer product of its offset from the beam
  float intensity{};
};

ShapeSample shape_sample(const Spot& spot, PixelPosition miss_px, PixelPosition beam);

/// A straight line through the shapes against their radial terms. There must be at least one.
SpotShape fit_shape(std::vector<ShapeSample> samples, PixelPosition centre);

}  // namespace braggd
