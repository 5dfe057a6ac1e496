#include "crystal/integration/profile_learner.hpp"

#include "crystal/integration/profile_fit.hpp"

namespace braggd {

void ProfileLearner::LevelFractions::add(const LevelFractions& other, float weight) {
  for (int i = 0; i < profile_levels; ++i) {
    observed.at(i) += weight * other.observed.at(i);
    expected.at(i) += weight * other.expected.at(i);
  }
}

ProfileCorrection ProfileLearner::LevelFractions::shrunk_towards(const ProfileCorrection& prior) const {
  // The prior counts as this many reflections. Empirical: fewer follow noise, and more hide local variation.
  constexpr float prior_reflections = 20;
  constexpr float least_correction = 0.05F;  // keeps the profile positive in a noisy level
  float reflections = 0;
  for (const float fraction : expected) reflections += fraction;
  const float trust = reflections / (reflections + prior_reflections);
  ProfileCorrection correction = prior;
  for (int i = 0; i < profile_levels; ++i) {
    if (expected.at(i) > 0) correction.at(i) += trust * (observed.at(i) / expected.at(i) - prior.at(i));
    correction.at(i) = std::max(correction.at(i), least_correction);
  }
  return correction;
}

void ProfileLearner::add(const ShoeboxSums& sums, int region) {
  constexpr float least_i_over_sigma = 6;  // weaker reflections show more noise than profile
  // A reflection's weight grows as (I/sigma)^2 up to this I/sigma, so that the strongest few cannot dominate.
  constexpr float full_weight_i_over_sigma = 15;
  constexpr float least_recorded = 0.95F;  // a reflection cut short in rotation has a distorted profile
  // Reflections are selected by their fitted intensity. Selecting by the summation intensity would favour
  // reflections with positive noise in their wings, and so widen the profile.
  const ShoeboxIntensity fit = fit_shoebox(sums, gaussian_profile());
  if (fit.flags != 0 || fit.recorded < least_recorded ||
      !(fit.fitted > least_i_over_sigma * fit.fitted_sigma))
    return;
  LevelFractions fractions;
  for (int i = 0; i < profile_levels; ++i) {
    fractions.observed.at(i) = net_level(sums, i).counts / fit.fitted;
    fractions.expected.at(i) = sums.levels.at(i).profile / sums.whole_profile;
  }
  regions_.at(region).add(fractions,
                          std::min(square(fit.fitted / fit.fitted_sigma / full_weight_i_over_sigma), 1.0F));
}

ProfileCorrections ProfileLearner::corrections() const {
  LevelFractions all;
  std::array<LevelFractions, profile_shells> shells{};
  for (int region = 0; region < profile_regions; ++region) {
    all.add(regions_.at(region), 1);
    shells.at(region / profile_azimuths).add(regions_.at(region), 1);
  }
  const ProfileCorrection overall = all.shrunk_towards(gaussian_profile());
  ProfileCorrections corrections{};
  for (int region = 0; region < profile_regions; ++region)
    corrections.at(region) =
        regions_.at(region).shrunk_towards(shells.at(region / profile_azimuths).shrunk_towards(overall));
  return corrections;
}

void ProfileLearner::fade() {
  constexpr float forgotten_fraction = 0.25F;  // empirical: more follows change faster, but is noisier
  for (LevelFractions& region : regions_) region.add(region, -forgotten_fraction);
}

}  // namespace braggd
