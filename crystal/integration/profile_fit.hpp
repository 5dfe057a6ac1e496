// A whole shoebox's box sum, and its profile fit with iterated Poisson weights
// (Kabsch 2010, doi:10.1107/S0907444909047374).
#pragma once

#include "crystal/integration/spot_ellipse.hpp"
#include "model/results/shoebox.hpp"

namespace braggd {

BRAGGD_HD inline ProfileCorrection gaussian_profile() {
  ProfileCorrection none{};
  for (float& level : none) level = 1;
  return none;
}

/// One level of a shoebox, less its background.
struct NetLevel {
  float counts{};
  float background_variance{};  // of `counts`, apart from the error of the ring's mean
  float ring_pixels{};          // how many of its pixels take their background from the ring
};

BRAGGD_HD inline float ring_mean(const ShoeboxSums& sums) {
  return sums.ring_counts / std::max(sums.ring_pixels, 1.0F);
}

/// A background that shows no count at all is still not known to be zero.
BRAGGD_HD inline float variance_of_mean(float counts, float pixels) {
  return (counts + 0.5F) / square(std::max(pixels, 1.0F));
}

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

/// Without the fit.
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

/// The profile sums to 1 over the pixels that were seen, so a strong reflection's fit is its box sum.
BRAGGD_HD inline ShoeboxIntensity fit_shoebox(const ShoeboxSums& sums, const ProfileCorrection& correction) {
  constexpr int rounds = 4;
  ShoeboxIntensity result = sum_shoebox(sums);
  float whole = 0;
  for (int i = 0; i < profile_levels; ++i) whole += sums.levels[i].profile * correction[i];
  if (!(whole > 0)) return result;

  const float per_whole = 1 / whole;
  const float ring_variance = variance_of_mean(sums.ring_counts, sums.ring_pixels);
  result.fitted = result.box_sum;
  for (int round = 0; round < rounds; ++round) {
    const float signal = std::max(result.fitted, 0.0F);
    Vec3 weighted;  // the profile's sums with itself, the counts, and the pixels
    for (int i = 0; i < profile_levels; ++i) {
      const NetLevel level = net_level(sums, i);
      const float profile = sums.levels[i].profile * correction[i] * per_whole;
      weighted = weighted + Vec3{profile, level.counts, level.ring_pixels} *
                                (profile / (level.background_variance + signal * profile + 1e-6F));
    }
    result.fitted = weighted.y / weighted.x;
    result.fitted_sigma = std::sqrt(1 / weighted.x + square(weighted.z / weighted.x) * ring_variance);
  }
  return result;
}

}  // namespace braggd
