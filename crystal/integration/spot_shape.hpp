// Fits how the spot shape varies across the detector, from the indexed spots.
#pragma once

#include <span>
#include <vector>

#include "model/results/reflection.hpp"

namespace braggd {

struct ShapeSample {
  Covariance moments;  // about the predicted position, so as to include errors of prediction
  SpotPlace place;
  float weight{};
};

/// `miss_px` is the offset between the spot's centroid and its predicted position. The sample's weight is the
/// spot's intensity, or 0 if it is saturated.
ShapeSample shape_sample(const Spot& spot, const SpotPlace& place, PixelPosition miss_px);

/// Fits the shape to the brighter half of the spots, weighted equally. `samples` must not be empty.
SpotShape fit_shape(std::vector<ShapeSample> samples);

/// One step of Fisher's scoring from `shape`, towards the shape that makes the weighted samples likeliest.
SpotShape improved_shape(const SpotShape& shape, std::span<const ShapeSample> samples);

}  // namespace braggd
