// Turns a complete shoebox's sums into a summation intensity (Leslie 1999, doi:10.1107/S090744499900846X),
// and a profile-fitted intensity with iterated Poisson weights (Kabsch 2010, doi:10.1107/S0907444909047374).
// The fitted parameter is the amplitude, which is the counts at unit height of the profile.
#pragma once

#include "crystal/integration/shoebox_slice.hpp"

namespace braggd {

using LevelValues = std::array<float, profile_levels>;

/// What has been learnt about the reflections in one region of the detector.
struct Profile {
  LevelValues correction{};  // the counts that a level really has, over the counts that the model predicts
  /// How much single reflections differ from the profile. A part that should have the fraction f of the
  /// counts has that fraction within scatter * sqrt(f (1 - f)).
  float scatter{};
  float graininess{};  // the relative difference between an ice ring under a reflection and on its flanks

  /// Whether reflections keep so close to the profile that a bright pixel off its peak must be a zinger. A
  /// spot that is sharper than a pixel and a frame can fall wholly beside its predicted place.
  [[nodiscard]] BRAGGD_HD bool is_reliable() const {
    constexpr float most_scatter = 0.12F;
    return scatter < most_scatter;
  }
};

BRAGGD_HD inline Profile uncorrected_profile() {
  Profile profile{.scatter = 0.15F};  // typical of real spots
  for (float& level : profile.correction) level = 1;
  return profile;
}

/// A pool of pixels, less its background.
struct NetPool {
  float counts{};
  float variance{};     // of `counts` due to the background, apart from the error of the ring's mean
  float profile{};      // with the learnt correction
  float ring_pixels{};  // how many of its pixels take their background from the ring
  float ice_counts{};   // the part of the subtracted background that is due to an ice ring
};

BRAGGD_HD inline float ring_mean(const ShoeboxSums& sums) {
  return sums.ring_counts / std::max(sums.ring_pixels, 1.0F);
}

/// The Poisson variance of a mean background per pixel. Half a count is added, because a background that
/// shows no counts is still not known to be zero. Read noise can make the counts negative.
BRAGGD_HD inline float variance_of_mean(float counts, float pixels) {
  return (std::max(counts, 0.0F) + 0.5F) / square(std::max(pixels, 1.0F));
}

/// Subtracts the background from a pool at this level. It comes from the level's flanks if it has any, and
/// otherwise from the ring.
BRAGGD_HD inline NetPool net_pool(const PixelPool& pool, int level, const ShoeboxSums& sums,
                                  const Profile& profile) {
  const FlankPool flank = sums.flanks[level];
  const float corrected = pool.profile * profile.correction[level];
  const float in_ring = pool.pixels * ring_mean(sums);
  const float ring_variance =
      variance_of_mean(sums.ring_counts, sums.ring_pixels) * pool.pixels * sums.ring_pixels;
  if (flank.pixels == 0) return {pool.counts - in_ring, ring_variance, corrected, pool.pixels, 0};
  const float in_flank = pool.pixels * flank.counts / flank.pixels;
  // Flanks have few pixels. Taking the variance from them alone would favour a level whose flank fell low.
  const float variance = std::max(in_flank, ring_variance) * (1 + pool.pixels / flank.pixels);
  return {pool.counts - in_flank, variance, corrected, 0, in_flank - in_ring};
}

/// The normal equation of an amplitude. Each field is a sum over pools of profile / variance, times the
/// pool's field of the same name.
struct AmplitudeSums {
  float profile{}, counts{}, ring_pixels{}, ice_counts{};
  float profile_if_alone{};  // what `profile` would be if no neighbour overlapped

  BRAGGD_HD void add(const NetPool& pool, float weight) {
    *this = {profile + weight * pool.profile, counts + weight * pool.counts,
             ring_pixels + weight * pool.ring_pixels, ice_counts + weight * pool.ice_counts,
             profile_if_alone};
  }

  [[nodiscard]] BRAGGD_HD float amplitude() const { return counts / profile; }
};

BRAGGD_INLINE float pool_variance(const NetPool& pool, float amplitude) {
  constexpr float tiny_variance = 1e-6F;  // counts^2: keeps an empty pool from dividing 0 by 0
  return pool.variance + amplitude * pool.profile + tiny_variance;
}

/// The shared pixels of a shoebox that has none. `Overlaps` in overlap_fit.hpp is the other kind.
struct NoOverlaps {
  BRAGGD_HD static NetPool total() { return {}; }
  BRAGGD_HD static void add_to(AmplitudeSums& /*sums*/, float /*amplitude*/) {}
};

/// The levels of one shoebox, less their background.
class NetLevels {
 public:
  /// A level with a saturated pixel is left out whole, because its other pixels are the ones that fell low.
  BRAGGD_HD NetLevels(const ShoeboxSums& sums, const Profile& profile) {
    for (int i = 0; i < profile_levels; ++i) {
      if (((sums.saturated_levels >> i) & 1) == 0) levels_[i] = net_pool(sums.levels[i], i, sums, profile);
      whole_profile_ += (sums.levels[i].profile + sums.levels[i].other_profile) * profile.correction[i];
    }
  }

  BRAGGD_HD const NetPool& operator[](int level) const { return levels_[level]; }

  /// The corrected profile's sum over all the signal pixels, usable or not.
  [[nodiscard]] BRAGGD_HD float whole_profile() const { return whole_profile_; }

  /// The sum of all the levels and `sum`.
  [[nodiscard]] BRAGGD_HD NetPool total(NetPool sum = {}) const {
    for (const NetPool& level : levels_)
      sum = {sum.counts + level.counts, sum.variance + level.variance, sum.profile + level.profile,
             sum.ring_pixels + level.ring_pixels};
    return sum;
  }

  /// The weights assume at least one photon, so that a reflection with no counts has an honest variance.
  template <class Overlaps>
  BRAGGD_HD AmplitudeSums solve(Overlaps& overlaps) const {
    constexpr int rounds = 3;  // the weights depend only weakly on the intensity
    const NetPool all = total(overlaps.total());
    AmplitudeSums sums{.profile = all.profile, .counts = all.counts};
    for (int round = 0; round < rounds && sums.profile > 0; ++round) {
      const float amplitude = std::max(sums.amplitude(), 1 / whole_profile_);
      sums = {};
      for (const NetPool& level : levels_) sums.add(level, level.profile / pool_variance(level, amplitude));
      sums.profile_if_alone = sums.profile;
      overlaps.add_to(sums, amplitude);
    }
    return sums;
  }

  /// Leaves out the level with the greatest excess of counts, if no profile could explain it. Returns that
  /// level, or an empty pool if there is no such level.
  template <class Overlaps>
  BRAGGD_HD NetPool drop_zinger(AmplitudeSums& sums, Overlaps& overlaps) {
    // A zinger stands out from the noise, has several times the counts that the other levels predict, and
    // is more than a real spot's tails could hold. A level with much of the profile cannot be judged.
    constexpr float least_sigmas = 6;
    constexpr float least_ratio = 5;
    constexpr float most_tail_share = 0.15F;
    constexpr float most_level_share = 0.3F;
    constexpr float least_counts = 10;  // fewer can be the long tail of Poisson's distribution
    int worst = -1;
    float worst_sigmas_squared = square(least_sigmas);
    for (int i = 0; i < profile_levels; ++i) {
      const float excess = levels_[i].counts - sums.amplitude() * levels_[i].profile;
      const float variance = pool_variance(levels_[i], std::max(sums.amplitude(), 0.0F));
      if (excess < least_counts || square(excess) < worst_sigmas_squared * variance ||
          levels_[i].profile > most_level_share * whole_profile_)
        continue;
      worst = i;
      worst_sigmas_squared = square(excess) / variance;
    }
    if (worst < 0) return {};
    const NetPool suspect = replace(worst, {});
    const AmplitudeSums without = solve(overlaps);
    if (without.profile > 0 && suspect.counts > without.amplitude() * (least_ratio * suspect.profile +
                                                                       most_tail_share * whole_profile_)) {
      sums = without;
      return suspect;
    }
    replace(worst, suspect);
    return {};
  }

 private:
  /// The loop keeps the levels in a GPU's registers, which a variable index would not.
  BRAGGD_HD NetPool replace(int level, NetPool pool) {
    NetPool replaced;
    for (int i = 0; i < profile_levels; ++i) {
      if (i != level) continue;
      replaced = levels_[i];
      levels_[i] = pool;
    }
    return replaced;
  }

  std::array<NetPool, profile_levels> levels_{};
  float whole_profile_{};
};

/// Summation and profile fitting. Both intensities cover the usable pixels, so they are equal for a strong
/// reflection.
template <class Overlaps = NoOverlaps>
BRAGGD_HD ShoeboxIntensity fit_shoebox(const ShoeboxSums& sums, const Profile& profile,
                                       Overlaps&& overlaps = {}) {
  constexpr int most_zingers = 3;  // levels: a cosmic ray's track crosses several
  ShoeboxIntensity result{.background = ring_mean(sums), .partiality = sums.partiality, .flags = sums.flags};
  NetLevels levels(sums, profile);
  AmplitudeSums fit = levels.solve(overlaps);
  float doubt = 0;  // the counts that were left out as zingers, but may be real
  for (int i = 0; i < most_zingers && fit.profile > 0; ++i) {
    const NetPool dropped = levels.drop_zinger(fit, overlaps);
    if (dropped.counts == 0) break;
    doubt += dropped.counts * (profile.is_reliable() ? dropped.profile / levels.whole_profile() : 1);
    result.flags |= has_zinger;
  }
  const NetPool all = levels.total(overlaps.total());
  const float ring_variance = variance_of_mean(sums.ring_counts, sums.ring_pixels);
  if (all.ring_pixels > 0 && sums.ring_pixels < fewest_background_pixels) result.flags |= lacks_background;
  for (const FlankPool& flank : sums.flanks) result.flags |= flank.pixels > 0 ? is_on_ice : 0;
  result.box_sum = all.counts;
  result.box_sigma =
      std::sqrt(std::max(all.counts, 1.0F) + all.variance + square(all.ring_pixels) * ring_variance);
  if (!(fit.profile > 0)) return result;

  const float background_variance =
      square(fit.ring_pixels) * ring_variance + square(profile.graininess * std::max(fit.ice_counts, 0.0F));
  const float usable = std::min(all.profile / levels.whole_profile(), 1.0F);
  result.fitted = fit.amplitude() * all.profile;
  result.fitted_sigma =
      std::sqrt((fit.profile + background_variance) * square(all.profile / fit.profile) + square(doubt));
  result.recorded = usable * sums.partiality;
  const float measured = usable * std::min(fit.profile / fit.profile_if_alone, 1.0F);
  const bool is_ambiguous = doubt > 0 && !profile.is_reliable();
  result.profile_error = is_ambiguous ? 1 : profile.scatter * std::sqrt((1 - measured) / measured);
  return result;
}

}  // namespace braggd
