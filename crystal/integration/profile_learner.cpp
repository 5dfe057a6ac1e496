#include "crystal/integration/profile_learner.hpp"

#include "crystal/integration/profile_fit.hpp"

namespace braggd {

void ProfileLearner::Shares::add(const Shares& other, float weight) {
  for (int i = 0; i < profile_levels; ++i) {
    seen.at(i) += weight * other.seen.at(i);
    expected.at(i) += weight * other.expected.at(i);
  }
}

ProfileCorrection ProfileLearner::Shares::leaning_on(const ProfileCorrection& wider) const {
  constexpr float wider_reflections = 20;  // what the wider estimate counts as
  constexpr float least_correction = 0.05F;
  float reflections = 0;
  for (const float share : expected) reflections += share;
  const float trust = reflections / (reflections + wider_reflections);
  ProfileCorrection correction = wider;
  for (int i = 0; i < profile_levels; ++i) {
    if (expected.at(i) > 0) correction.at(i) += trust * (seen.at(i) / expected.at(i) - wider.at(i));
    correction.at(i) = std::max(correction.at(i), least_correction);
  }
  return correction;
}

void ProfileLearner::add(const ShoeboxSums& sums, int region) {
  constexpr float faintest_sigmas = 6;
  constexpr float full_weight_sigmas = 15;
  // Chosen by their box sums, those with lucky noise in their wings would be preferred, and widen the
  // profile.
  const ShoeboxIntensity seen = fit_shoebox(sums, gaussian_profile());
  if (seen.flags != 0 || seen.recorded < 0.95F || !(seen.fitted > faintest_sigmas * seen.fitted_sigma))
    return;
  Shares shares;
  for (int i = 0; i < profile_levels; ++i) {
    shares.seen.at(i) = net_level(sums, i).counts / seen.fitted;
    shares.expected.at(i) = sums.levels.at(i).profile / sums.whole_profile;
  }
  regions_.at(region).add(shares,
                          std::min(square(seen.fitted / seen.fitted_sigma / full_weight_sigmas), 1.0F));
}

ProfileCorrections ProfileLearner::corrections() const {
  Shares all;
  std::array<Shares, profile_shells> shells{};
  for (int region = 0; region < profile_regions; ++region) {
    all.add(regions_.at(region), 1);
    shells.at(region / azimuth_sectors).add(regions_.at(region), 1);
  }
  const ProfileCorrection overall = all.leaning_on(gaussian_profile());
  ProfileCorrections corrections{};
  for (int region = 0; region < profile_regions; ++region)
    corrections.at(region) =
        regions_.at(region).leaning_on(shells.at(region / azimuth_sectors).leaning_on(overall));
  return corrections;
}

void ProfileLearner::fade() {
  constexpr float lost = 0.25F;
  for (Shares& region : regions_) region.add(region, -lost);
}

}  // namespace braggd
