// Which pixels are a reflection's signal, and which its background.
#pragma once

#include "crystal/spots/image_view.hpp"
#include "model/results/reflection.hpp"

namespace braggd {

// Radii are in standard deviations of the spot. The signal ellipse holds 99.6 % of a Gaussian's counts, and
// the gap between it and the background ring keeps the spot's tail out of the background.
constexpr float signal_radius = 3.3F;
constexpr float ring_inner_radius = 3.8F;
constexpr float ring_outer_radius = 7;  // for integration on a single frame
/// A rotation's shoeboxes have a wider ring. The error of its mean adds a twentieth to a weak reflection's
/// fitted variance, whereas a ring that ended at 7 sigma would add an eighth.
constexpr float rotation_ring_outer_radius = 10;

/// With fewer pixels than this, a ring's mean is too uncertain, and the reflection is not merged.
constexpr int fewest_background_pixels = 12;

/// The covariance of a spot at `centre`, in square pixels.
BRAGGD_HD inline Covariance shape_at(const SpotShape& shape, PixelPosition centre) {
  const float dx = centre.x - shape.centre.x;
  const float dy = centre.y - shape.centre.y;
  return {shape.core.xx + shape.radial * dx * dx, shape.core.xy + shape.radial * dx * dy,
          shape.core.yy + shape.radial * dy * dy};
}

/// A reflection's Gaussian on the detector, with the terms that all its pixels share calculated once.
class SpotEllipse {
 public:
  BRAGGD_HD SpotEllipse(Covariance covariance, PixelPosition centre)
      : centre_(centre),
        covariance_(covariance),
        per_determinant_(1 / (covariance.xx * covariance.yy - square(covariance.xy))) {}

  /// The squared Mahalanobis distance from the reflection's centre to a pixel's centre.
  [[nodiscard]] BRAGGD_HD float sigmas_squared(int x, int y) const {
    const float dx = static_cast<float>(x) + 0.5F - centre_.x;
    const float dy = static_cast<float>(y) + 0.5F - centre_.y;
    return (covariance_.yy * dx * dx - 2 * covariance_.xy * dx * dy + covariance_.xx * dy * dy) *
           per_determinant_;
  }

  /// The bounding box of the ellipse at this many standard deviations.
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
