#include "crystal/integration/spot_shape.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "crystal/integration/spot_ellipse.hpp"
#include "crystal/numerics/quantile.hpp"

namespace braggd {
namespace {

/// Keeps the brighter half of the spots, whose moments are least noisy, and drops merged pairs of spots.
void keep_reliable(std::vector<ShapeSample>& samples) {
  constexpr int largest_over_median = 4;  // empirical: a spot with a larger variance is probably two spots
  const float faintest = quantile(samples, 0.5, [](const ShapeSample& each) { return each.weight; });
  std::erase_if(samples, [&](const ShapeSample& each) { return each.weight < faintest; });
  const auto trace = [](const ShapeSample& each) { return std::fabs(each.moments.xx + each.moments.yy); };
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

/// A covariance in units of a spot's own shape, as a vector whose length is the matrix's Frobenius norm.
class Whitener {
 public:
  explicit Whitener(Covariance shape)
      : slope_(shape.xy / shape.xx),
        per_xx_(1 / shape.xx),
        per_yy_(shape.xx / determinant(shape)),
        per_xy_(std::sqrt(2 * per_xx_ * per_yy_)) {}

  Eigen::Vector3f operator()(Covariance c) const {
    return {c.xx * per_xx_, (c.xy - slope_ * c.xx) * per_xy_,
            (c.yy - 2 * slope_ * c.xy + square(slope_) * c.xx) * per_yy_};
  }

 private:
  float slope_, per_xx_, per_yy_, per_xy_;
};

}  // namespace

ShapeSample shape_sample(const Spot& spot, const SpotPlace& place, PixelPosition miss_px) {
  return {{spot.shape.xx + square(miss_px.x), spot.shape.xy + miss_px.x * miss_px.y,
           spot.shape.yy + square(miss_px.y)},
          place,
          spot.saturated ? 0 : spot.intensity};
}

SpotShape improved_shape(const SpotShape& shape, std::span<const ShapeSample> samples) {
  constexpr float unit_px = 500;   // of distance from the beam, so that the five parameters are of like size
  constexpr float ridge = 0.01F;   // holds a parameter at 0 if the spots do not determine it
  constexpr int first_growth = 3;  // the core's three parameters come first
  Eigen::Matrix<float, 5, 5> normal = ridge * Eigen::Matrix<float, 5, 5>::Identity();
  Eigen::Matrix<float, 5, 1> right = Eigen::Matrix<float, 5, 1>::Zero();
  for (const ShapeSample& sample : samples) {
    const Whitener whitened(shape_at(shape, sample.place));
    const float x = sample.place.from_beam.x / unit_px;
    const float y = sample.place.from_beam.y / unit_px;
    Eigen::Matrix<float, 3, 5> terms;
    const auto of_core = [&](Covariance part) { return whitened(on_own_panel(part, sample.place)); };
    terms << of_core({1, 0, 0}), of_core({0, 1, 0}), of_core({0, 0, 1}), whitened({x * x, x * y, y * y}),
        whitened({y * y, -x * y, x * x});
    normal += sample.weight * terms.transpose().lazyProduct(terms);
    right += sample.weight * terms.transpose() * whitened(sample.moments);
  }
  // Spots cannot shrink outwards, so a negative growth is held at 0 and the rest are fitted again.
  Eigen::Matrix<float, 5, 1> fitted = normal.ldlt().solve(right);
  for (Eigen::Index which = 0; fitted.tail<2>().minCoeff(&which) < 0;) {
    normal.row(first_growth + which).setZero();
    normal.col(first_growth + which).setZero();
    normal(first_growth + which, first_growth + which) = 1;
    right[first_growth + which] = 0;
    fitted = normal.ldlt().solve(right);
  }
  return {well_formed({fitted[0], fitted[1], fitted[2]}), fitted[3] / square(unit_px),
          fitted[4] / square(unit_px)};
}

SpotShape fit_shape(std::vector<ShapeSample> samples) {
  keep_reliable(samples);
  for (ShapeSample& sample : samples) sample.weight = 1;
  // The first step, from a round spot of one size everywhere, is plain least squares.
  return improved_shape(improved_shape({.core = {1, 0, 1}}, samples), samples);
}

}  // namespace braggd
