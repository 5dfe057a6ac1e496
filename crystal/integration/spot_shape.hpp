// Fits how the spot shape varies across the detector, from the indexed spots.
#pragma once

#include <vector>

#include "model/results/reflection.hpp"

namespace braggd {

/// One spot's contribution to the fit. Each symmetric 2 x 2 matrix is packed as (xx, sqrt(2) xy, yy).
struct ShapeSample {
  Vec3 shape;         // second moments about the predicted position, so as to include errors of prediction
  Vec3 radial;        // the outer product of the spot's offset from the beam centre with itself
  float intensity{};  // 0 for a saturated spot, whose shape is unreliable
};

/// `miss_px` is the offset between the spot's centroid and its predicted position.
ShapeSample shape_sample(const Spot& spot, PixelPosition miss_px, PixelPosition beam);

/// Fits shape = core + radial coefficient * radial term, by least squares. `samples` must not be empty.
SpotShape fit_shape(std::vector<ShapeSample> samples, PixelPosition centre);

}  // namespace braggd
