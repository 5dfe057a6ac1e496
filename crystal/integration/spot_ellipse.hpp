// Which pixels are a reflection's signal, and which its background.
#pragma once

#include "crystal/spots/image_view.hpp"
#include "model/results/reflection.hpp"

namespace braggd {

// In standard deviations of the spot.
constexpr float signal_radius = 3.3F;
constexpr float ring_inner_radius = 3.8F;
constexpr float ring_outer_radius = 7;
/// The error of the ring's mean adds a twentieth to a weak reflection's fitted variance, and an eighth at 7.
constexpr float fitted_ring_outer_radius = 10;

constexpr int fewest_background_pixels = 12;

BRAGGD_HD inline Covariance shape_at(const SpotShape& shape, PixelPosition centre) {
  const float dx = centre.x - shape.centre.x;
  const float dy = centre.y - shape.centre.y;
  return {shape.core.xx + shape.radial * dx * dx, shape.core.xy + shape.radial * dx * dy,
          shape.core.yy + shape.radial * dy * dy};
}

/// A reflection's own ellipse, worked out once for all its pixels.
class SpotEllipse {
 public:
  BRAGGD_HD SpotEllipse(Covariance covariance, PixelPosition centre)
      : centre_(centre),
        covariance_(covariance),
        per_determinant_(1 / (covariance.xx * covariance.yy - square(covariance.xy))) {}

  [[nodiscard]] BRAGGD_HD float sigmas_squared(int x, int y) const {
    const float dx = static_cast<float>(x) + 0.5F - centre_.x;
    const float dy = static_cast<float>(y) + 0.5F - centre_.y;
    return (covariance_.yy * dx * dx - 2 * covariance_.xy * dx * dy + covariance_.xx * dy * dy) *
           per_determinant_;
  }

  [[nodiscard]] BRAGGD_HD PixelBox box(float sigmas) const {
    const float half_x = sigmas * std::sqrt(covariance_.xx);
    const float half_y = sigmas * std::sqrt(covariance_.yy);
    const auto pixel = [](float position) { return static_cast<int>(std::floor(position)); };
    return {pixel(centre_.x - half_x), pixel(centre_.y - half_y), pixel(centre_.x + half_x),
            pixel(centre_.y + half_y)};
  }

 private:
  PixelPosition centre_;
  Covariance covariance_;
  float per_determinant_{};
};

}  // namespace braggd
