#include "crystal/integration/spot_shape.hpp"

#include <algorithm>

#include "crystal/numerics/quantile.hpp"

namespace braggd {
namespace {

/// A covariance as a vector whose length is the matrix's Frobenius norm.
Vec3 flatten(Covariance c) { return {c.xx, c.xy * std::numbers::sqrt2_v<float>, c.yy}; }
Covariance unflatten(Vec3 v) { return {v.x, v.y / std::numbers::sqrt2_v<float>, v.z}; }
Vec3 flat_outer(float x, float y) { return flatten({x * x, x * y, y * y}); }

/// The brighter half, whose moments are least noisy, without those that are really two spots.
void keep_reliable(std::vector<ShapeSample>& samples) {
  const float faintest = quantile(samples, 0.5, [](const ShapeSample& each) { return each.intensity; });
  std::erase_if(samples, [&](const ShapeSample& each) { return each.intensity < faintest; });
  const auto size = [](const ShapeSample& each) { return std::fabs(each.shape.x + each.shape.z); };
  const float largest = 3 * quantile(samples, 0.5, size);
  std::erase_if(samples, [&](const ShapeSample& each) { return size(each) > largest; });
}

/// Keeps the ellipse at least two pixels across, and not a line.
Covariance well_formed(Covariance c) {
  constexpr float least_variance = 0.25F;
  c.xx = std::max(c.xx, least_variance);
  c.yy = std::max(c.yy, least_variance);
  const float most_skew = 0.8F * std::sqrt(c.xx * c.yy);
  c.xy = std::clamp(c.xy, -most_skew, most_skew);
  return c;
}

}  // namespace

ShapeSample shape_sample(const Spot& spot, PixelPosition miss_px, PixelPosition beam) {
  return {flatten(spot.shape) + flat_outer(miss_px.x, miss_px.y),
          flat_outer(spot.centre.x - beam.x, spot.centre.y - beam.y), spot.saturated ? 0 : spot.intensity};
}

SpotShape fit_shape(std::vector<ShapeSample> samples, PixelPosition centre) {
  keep_reliable(samples);
  const float share = 1 / static_cast<float>(samples.size());
  Vec3 mean_shape;
  Vec3 mean_radial;
  for (const ShapeSample& sample : samples) {
    mean_shape = mean_shape + sample.shape * share;
    mean_radial = mean_radial + sample.radial * share;
  }
  float together = 0;
  float alone = 1;
  for (const ShapeSample& sample : samples) {
    together += dot(sample.shape - mean_shape, sample.radial - mean_radial);
    alone += square(norm(sample.radial - mean_radial));
  }
  const float radial = std::max(together / alone, 0.0F);
  return {well_formed(unflatten(mean_shape - mean_radial * radial)), radial, centre};
}

}  // namespace braggd
