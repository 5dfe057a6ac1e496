// Integrates a reflection on one frame, by summation over an elliptical disk less the background of a ring
// around it (Leslie 1999, doi:10.1107/S090744499900846X, for the variance), and by profile fitting.
#pragma once

#include "crystal/integration/profile_fit.hpp"
#include "crystal/integration/shoebox_sums.hpp"

namespace braggd {

/// One thread's sums over a reflection's signal pixels. `pixels` counts only the valid ones.
struct DiskSums {
  std::uint64_t counts{};
  int pixels{}, masked{}, saturated{};
};

/// Sums this thread's share of the signal pixels. A `Team` is the threads that share one reflection: a warp
/// on a GPU, and a single thread on the CPU. For fitting, each valid pixel is also added to its level in
/// `by_level`, which pools the pixels of similar profile height.
template <class Team>
BRAGGD_HD DiskSums sum_disk(const ImageView& image, const SpotEllipse& ellipse, ShoeboxSums& by_level) {
  DiskSums sums;
  for_each_pixel<Team>(ellipse.box(signal_radius), [&](int x, int y) {
    const float sigmas_squared = ellipse.sigmas_squared(x, y);
    if (sigmas_squared > square(signal_radius)) return;
    if (!image.is_valid(x, y)) {
      ++(image.in_spot.at(x, y) ? sums.saturated : sums.masked);
      return;
    }
    const std::uint32_t value = image.value(x, y);
    sums.counts += value;
    ++sums.pixels;
    ProfileLevel& level = by_level.levels[profile_level(sigmas_squared / 2)];
    level.counts += static_cast<float>(value);
    level.pixels += 1;
    level.profile += std::exp(-sigmas_squared / 2);
  });
  return sums;
}

/// Fits a plain Gaussian profile to one frame's pixels. Only the team's first member gets the result.
template <class Team>
BRAGGD_HD ShoeboxIntensity fit_on_frame(const ShoeboxSums& by_level, LocalBackground background) {
  const auto ring_pixels = static_cast<float>(background.pixels);
  ShoeboxSums whole{
      .ring_counts = background.mean * ring_pixels, .ring_pixels = ring_pixels, .whole_profile = 1};
  add_sums<Team>(whole, by_level);
  return fit_shoebox(whole, gaussian_profile());
}

/// Fills in the intensities, background and state of a predicted reflection. Only the team's first member
/// gets the whole result.
template <class Team>
BRAGGD_HD Reflection box_sum(const ImageView& image, const SpotShape& shape, Reflection reflection) {
  const SpotEllipse ellipse(shape_at(shape, reflection.centre), reflection.centre);
  const LocalBackground background =
      local_background<Team>(image, ellipse.box(ring_outer_radius), [&](int x, int y) {
        const float sigmas_squared = ellipse.sigmas_squared(x, y);
        return sigmas_squared > square(ring_inner_radius) && sigmas_squared <= square(ring_outer_radius);
      });

  ShoeboxSums by_level;
  const auto [counts, pixels, masked, saturated] = sum_disk<Team>(image, ellipse, by_level);

  const auto total = static_cast<float>(Team::sum(counts));
  const auto area = static_cast<float>(Team::sum(pixels));
  const float ring = static_cast<float>(std::max(background.pixels, 1));
  reflection.background = background.mean;
  reflection.intensity = total - area * background.mean;
  // The variance is at least 1, because a disk with no counts is still uncertain by about a count.
  reflection.sigma = std::sqrt(std::max(total + square(area) * background.mean / ring, 1.0F));
  const ShoeboxIntensity fit = fit_on_frame<Team>(by_level, background);
  reflection.fitted = fit.fitted;
  reflection.fitted_sigma = fit.fitted_sigma;
  reflection.state = ReflectionState::integrated;
  if (background.pixels < fewest_background_pixels) reflection.state = ReflectionState::no_background;
  if (Team::sum(masked) > 0) reflection.state = ReflectionState::incomplete;
  if (Team::sum(saturated) > 0) reflection.state = ReflectionState::saturated;
  return reflection;
}

}  // namespace braggd
