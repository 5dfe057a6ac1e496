// Turns a complete shoebox's sums into a summation intensity, and a profile-fitted intensity with iterated
// Poisson weights (Kabsch 2010, doi:10.1107/S0907444909047374).
#pragma once

#include "crystal/integration/spot_ellipse.hpp"
#include "model/results/shoebox.hpp"

namespace braggd {

/// The correction that leaves the Gaussian profile unchanged.
BRAGGD_HD inline ProfileCorrection gaussian_profile() {
  ProfileCorrection none{};
  for (float& level : none) level = 1;
  return none;
}

/// One level of a shoebox, less its background. A level pools the pixels of similar profile height.
struct NetLevel {
  float counts{};
  float background_variance{};  // of `counts`, apart from the error of the ring's mean
  float ring_pixels{};          // how many of its pixels take their background from the ring
};

BRAGGD_HD inline float ring_mean(const ShoeboxSums& sums) {
  return sums.ring_counts / std::max(sums.ring_pixels, 1.0F);
}

/// The Poisson variance of a mean background per pixel. Half a count is added, because a background that
/// shows no counts is still not known to be zero.
BRAGGD_HD inline float variance_of_mean(float counts, float pixels) {
  return (counts + 0.5F) / square(std::max(pixels, 1.0F));
}

/// Subtracts the background from level `i`. On an ice ring, the background comes from the same pixels on the
/// flanking frames, just before and after the reflection. A level with no such pixels uses the background
/// ring.
BRAGGD_HD inline NetLevel net_level(const ShoeboxSums& sums, int i) {
  const ProfileLevel& level = sums.levels[i];
  if (level.flank_pixels > 0) {
    const float variance = variance_of_mean(level.flank_counts, level.flank_pixels);
    return {level.counts - level.pixels * level.flank_counts / level.flank_pixels,
            variance * level.pixels * (level.flank_pixels + level.pixels), 0};
  }
  return {level.counts - level.pixels * ring_mean(sums),
          variance_of_mean(sums.ring_counts, sums.ring_pixels) * level.pixels * sums.ring_pixels,
          level.pixels};
}

/// Summation integration. The profile-fitted fields of the result are left at zero.
BRAGGD_HD inline ShoeboxIntensity sum_shoebox(const ShoeboxSums& sums) {
  ShoeboxIntensity result{.background = ring_mean(sums), .partiality = sums.partiality, .flags = sums.flags};
  NetLevel total;
  float profile = 0;
  for (int i = 0; i < profile_levels; ++i) {
    const NetLevel level = net_level(sums, i);
    total = {total.counts + level.counts, total.background_variance + level.background_variance,
             total.ring_pixels + level.ring_pixels};
    profile += sums.levels[i].profile;
    if (sums.levels[i].flank_pixels > 0) result.flags |= is_on_ice;
  }
  if (total.ring_pixels > 0 && sums.ring_pixels < fewest_background_pixels) result.flags |= lacks_background;
  result.box_sum = total.counts;
  result.box_sigma =
      std::sqrt(std::max(total.counts, 0.0F) + total.background_variance +
                square(total.ring_pixels) * variance_of_mean(sums.ring_counts, sums.ring_pixels));
  result.recorded = profile > 0 ? profile / sums.whole_profile * sums.partiality : 0;
  return result;
}

/// Summation and profile fitting. The profile is normalised to 1 over the usable pixels, so a strong
/// reflection's fitted intensity equals its summation intensity.
BRAGGD_HD inline ShoeboxIntensity fit_shoebox(const ShoeboxSums& sums, const ProfileCorrection& correction) {
  constexpr int rounds = 4;  // the weights depend only weakly on the intensity, so a few rounds suffice
  constexpr float tiny_variance = 1e-6F;  // counts^2: keeps an empty level from dividing 0 by 0
  ShoeboxIntensity result = sum_shoebox(sums);
  float profile_sum = 0;
  for (int i = 0; i < profile_levels; ++i) profile_sum += sums.levels[i].profile * correction[i];
  if (!(profile_sum > 0)) return result;

  const float normalisation = 1 / profile_sum;
  const float ring_variance = variance_of_mean(sums.ring_counts, sums.ring_pixels);
  result.fitted = result.box_sum;
  for (int round = 0; round < rounds; ++round) {
    const float signal = std::max(result.fitted, 0.0F);
    /// Sums of profile / variance, times the profile (x), the net counts (y) and the ring pixels (z).
    Vec3 weighted;
    for (int i = 0; i < profile_levels; ++i) {
      const NetLevel level = net_level(sums, i);
      const float profile = sums.levels[i].profile * correction[i] * normalisation;
      weighted = weighted + Vec3{profile, level.counts, level.ring_pixels} *
                                (profile / (level.background_variance + signal * profile + tiny_variance));
    }
    result.fitted = weighted.y / weighted.x;
    result.fitted_sigma = std::sqrt(1 / weighted.x + square(weighted.z / weighted.x) * ring_variance);
  }
  return result;
}

}  // namespace braggd
