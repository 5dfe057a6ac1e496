// A spot's Gaussian on the detector, and how far its shoebox extends.
#pragma once

#include "crystal/spots/image_view.hpp"
#include "model/results/reflection.hpp"
#include "model/results/shoebox.hpp"

namespace braggd {

/// On a single frame, the signal ellipse holds 99.6 % of a Gaussian's counts, and the gap between it and the
/// background ring keeps the spot's tail out of the background.
BRAGGD_HD constexpr ShoeboxRadii still_radii() {
  return {.signal = 3.3F, .ring_inner = 3.8F, .ring_outer = 7};
}

/// A rotation's intensities are precise enough for a spot's tails to matter. The wider shoebox costs weak
/// reflections nothing, since the learnt profile gives its rim little weight.
constexpr ShoeboxRadii rotation_radii{.signal = 4.4F, .ring_inner = 4.4F, .ring_outer = 9};

/// With fewer pixels than this, a ring's mean is too uncertain, and the reflection is not merged.
constexpr int fewest_background_pixels = 12;

/// A covariance along the reference plane's edges, as it lies on a spot's own panel.
BRAGGD_HD inline Covariance on_own_panel(Covariance c, const SpotPlace& place) {
  const PixelPosition x = place.reference_x, y = place.reference_y;
  return {c.xx * x.x * x.x + 2 * c.xy * x.x * y.x + c.yy * y.x * y.x,
          c.xx * x.x * x.y + c.xy * (x.x * y.y + x.y * y.x) + c.yy * y.x * y.y,
          c.xx * x.y * x.y + 2 * c.xy * x.y * y.y + c.yy * y.y * y.y};
}

/// The covariance of a spot, in square pixels of its panel.
BRAGGD_HD inline Covariance shape_at(const SpotShape& shape, const SpotPlace& place) {
  const auto [dx, dy] = place.from_beam;
  const Covariance core = on_own_panel(shape.core, place);
  return {core.xx + shape.radial * dx * dx + shape.tangential * dy * dy,
          core.xy + (shape.radial - shape.tangential) * dx * dy,
          core.yy + shape.radial * dy * dy + shape.tangential * dx * dx};
}

BRAGGD_INLINE float determinant(Covariance c) { return c.xx * c.yy - square(c.xy); }

BRAGGD_INLINE Covariance inverse(Covariance c) {
  const float factor = 1 / determinant(c);
  return {c.yy * factor, -c.xy * factor, c.xx * factor};
}

/// The quadratic form d^T M d. If M is an inverse covariance, this is the squared length of d in sigmas.
BRAGGD_INLINE float quadratic(Covariance m, float dx, float dy) {
  return m.xx * dx * dx + 2 * m.xy * dx * dy + m.yy * dy * dy;
}

/// The bounding box of a Gaussian's ellipse at this many standard deviations.
BRAGGD_HD inline PixelBox ellipse_box(Covariance shape, PixelPosition centre, float sigmas) {
  const float half_x = sigmas * std::sqrt(shape.xx);
  const float half_y = sigmas * std::sqrt(shape.yy);
  // A pixel counts by its centre, which is half a pixel beyond its number.
  const auto first = [](float edge) { return static_cast<int>(std::floor(edge + 0.5F)); };
  const auto last = [](float edge) { return static_cast<int>(std::floor(edge - 0.5F)); };
  return {first(centre.x - half_x), first(centre.y - half_y), last(centre.x + half_x),
          last(centre.y + half_y)};
}

}  // namespace braggd
