#include "crystal/integration/spot_shape.hpp"

#include <algorithm>

#include "crystal/numerics/quantile.hpp"

namespace braggd {
namespace {

/// A covariance as a vector whose length is the matrix's Frobenius norm.
Vec3 flatten(Covariance c) { return {c.xx, c.xy * std::numbers::sqrt2_v<float>, c.yy}; }
Covariance unflatten(Vec3 v) { return {v.x, v.y / std::numbers::sqrt2_v<float>, v.z}; }
Vec3 flat_outer(float x, float y) { return flatten({x * x, x * y, y * y}); }

/// Keeps the brighter half of the spots, whose moments are least noisy, and drops merged pairs of spots.
void keep_reliable(std::vector<ShapeSample>& samples) {
  constexpr int largest_over_median = 3;  // empirical: a spot with a larger variance is probably two spots
  const float faintest = quantile(samples, 0.5, [](const ShapeSample& each) { return each.intensity; });
  std::erase_if(samples, [&](const ShapeSample& each) { return each.intensity < faintest; });
  const auto trace = [](const ShapeSample& each) { return std::fabs(each.shape.x + each.shape.z); };
  const float largest = largest_over_median * quantile(samples, 0.5, trace);
  std::erase_if(samples, [&](const ShapeSample& each) { return trace(each) > largest; });
}

/// Keeps the ellipse from shrinking to a point or collapsing to a line.
Covariance well_formed(Covariance c) {
  /// Square pixels: the signal ellipse is then about 3 pixels across.
  constexpr float least_variance = 0.25F;
  constexpr float most_correlation = 0.8F;  // of x with y: limits a diagonal ellipse to 3 : 1
  c.xx = std::max(c.xx, least_variance);
  c.yy = std::max(c.yy, least_variance);
  const float largest_xy = most_correlation * std::sqrt(c.xx * c.yy);
  c.xy = std::clamp(c.xy, -largest_xy, largest_xy);
  return c;
}

}  // namespace

ShapeSample shape_sample(const Spot& spot, PixelPosition miss_px, PixelPosition beam) {
  return {flatten(spot.shape) + flat_outer(miss_px.x, miss_px.y),
          flat_outer(spot.centre.x - beam.x, spot.centre.y - beam.y), spot.saturated ? 0 : spot.intensity};
}

SpotShape fit_shape(std::vector<ShapeSample> samples, PixelPosition centre) {
  keep_reliable(samples);
  const float weight = 1 / static_cast<float>(samples.size());
  Vec3 mean_shape;
  Vec3 mean_radial;
  for (const ShapeSample& sample : samples) {
    mean_shape = mean_shape + sample.shape * weight;
    mean_radial = mean_radial + sample.radial * weight;
  }
  float sum_of_products = 0;
  float sum_of_squares = 1;  // not 0, so that a single sample gives a slope of 0
  for (const ShapeSample& sample : samples) {
    sum_of_products += dot(sample.shape - mean_shape, sample.radial - mean_radial);
    sum_of_squares += square(norm(sample.radial - mean_radial));
  }
  const float radial = std::max(sum_of_products / sum_of_squares, 0.0F);
  return {well_formed(unflatten(mean_shape - mean_radial * radial)), radial, centre};
}

}  // namespace braggd
