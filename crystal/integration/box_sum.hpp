// Summation over an elliptical disk, less the background in a ring around it
// (Leslie 1999, doi:10.1107/S090744499900846X, for the variance).
#pragma once

#include "crystal/spots/image_view.hpp"
#include "model/reflection.hpp"

namespace braggd {

// In standard deviations of the spot.
constexpr float signal_radius = 3.3F;
constexpr float ring_inner_radius = 3.8F;
constexpr float ring_outer_radius = 7;

constexpr int fewest_background_pixels = 12;

/// A reflection's own ellipse, worked out once for all its pixels.
class SpotEllipse {
 public:
  BRAGGD_HD SpotEllipse(const SpotShape& shape, PixelPosition centre) : centre_(centre) {
    const float dx = centre.x - shape.centre.x;
    const float dy = centre.y - shape.centre.y;
    covariance_ = {shape.core.xx + shape.radial * dx * dx, shape.core.xy + shape.radial * dx * dy,
                   shape.core.yy + shape.radial * dy * dy};
    per_determinant_ = 1 / (covariance_.xx * covariance_.yy - square(covariance_.xy));
  }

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

/// Returns the predicted `reflection` with its intensity, sigma, background and state.
template <class Team>
BRAGGD_HD Reflection box_sum(const ImageView& image, const SpotShape& shape, Reflection reflection) {
  const SpotEllipse ellipse(shape, reflection.centre);
  const LocalBackground background =
      local_background<Team>(image, ellipse.box(ring_outer_radius), [&](int x, int y) {
        const float distance = ellipse.sigmas_squared(x, y);
        return distance > square(ring_inner_radius) && distance <= square(ring_outer_radius);
      });

  std::uint64_t counts = 0;
  int pixels = 0;
  int lost = 0;
  int saturated = 0;
  for_each_pixel<Team>(ellipse.box(signal_radius), [&](int x, int y) {
    if (ellipse.sigmas_squared(x, y) > square(signal_radius)) return;
    if (image.is_valid(x, y)) {
      counts += image.value(x, y);
      ++pixels;
    } else {
      ++(image.in_spot.at(x, y) ? saturated : lost);
    }
  });

  const auto total = static_cast<float>(Team::sum(counts));
  const auto area = static_cast<float>(Team::sum(pixels));
  const float ring = static_cast<float>(std::max(background.pixels, 1));
  reflection.background = background.mean;
  reflection.intensity = total - area * background.mean;
  // An empty box is still uncertain by about a count.
  reflection.sigma = std::sqrt(std::max(total + square(area) * background.mean / ring, 1.0F));
  reflection.state = ReflectionState::integrated;
  if (background.pixels < fewest_background_pixels) reflection.state = ReflectionState::no_background;
  if (Team::sum(lost) > 0) reflection.state = ReflectionState::incomplete;
  if (Team::sum(saturated) > 0) reflection.state = ReflectionState::saturated;
  return reflection;
}

}  // namespace braggd
