#include "crystal/integration/profile_learner.hpp"

#include <utility>

namespace braggd {
namespace {

/// A reflection's weight grows as (I/sigma)^2 up to this I/sigma, where it is 1. Beyond that, reflections
/// differ from each other by more than their noise.
constexpr float full_weight_i_over_sigma = 15;

}  // namespace

void ProfileLearner::LevelFractions::add(const LevelFractions& other, float factor) {
  for (int i = 0; i < profile_levels; ++i) {
    observed.at(i) += factor * other.observed.at(i);
    modelled.at(i) += factor * other.modelled.at(i);
    variance.at(i) += square(factor) * other.variance.at(i);
  }
  scatter_observed += factor * other.scatter_observed;
  scatter_expected += factor * other.scatter_expected;
  weight += factor * other.weight;
}

/// The prior's corrections are uncertain by `prior_error` of themselves. A level far out may also differ by
/// a small part of the whole reflection, however little the model puts there.
Profile ProfileLearner::LevelFractions::given(const Profile& prior, float prior_error) const {
  constexpr float tail_error = 0.02F;        // of the whole reflection, for a `prior_error` of 1
  constexpr float least_correction = 0.05F;  // keeps the profile positive in a noisy level
  constexpr float prior_scatter_weight = 2;  // as much as ten strong reflections
  constexpr float least_scatter = 0.03F;
  Profile profile = prior;
  for (int i = 0; i < profile_levels; ++i) {
    if (!(modelled.at(i) > 0)) continue;
    const float predicted = prior.correction.at(i) * modelled.at(i);
    const float doubt = square(prior_error) * (square(predicted) + square(tail_error * weight));
    const float counts = predicted + (observed.at(i) - predicted) * doubt / (doubt + variance.at(i));
    profile.correction.at(i) = std::max(counts / modelled.at(i), least_correction);
  }
  profile.scatter = std::sqrt(std::max((scatter_observed + prior_scatter_weight * square(prior.scatter)) /
                                           (scatter_expected + prior_scatter_weight),
                                       square(least_scatter)));
  return profile;
}

/// The outermost shell is twice as wide as the others, because only the detector's corners reach most of it.
int ProfileLearner::region_of(const PredictedReflection& prediction) {
  return std::min(static_cast<int>(prediction.radius * (shells + 1)), shells - 1) * azimuths +
         static_cast<int>(prediction.azimuth * azimuths) % azimuths;
}

// The residuals of a fit do not correlate with the fitted intensity. Choosing and weighting reflections by
// that intensity therefore does not bias the profile, as choosing them by their sums would.
void ProfileLearner::add(const PredictedReflection& prediction, const ShoeboxSums& sums,
                         const ShoeboxIntensity& fit) {
  constexpr float least_i_over_sigma = 3;
  constexpr float least_recorded = 0.9F;  // a reflection that is cut short has a distorted profile
  constexpr int core_levels = 3;          // they hold about half of the counts
  if ((fit.flags & ~has_overlap) != 0 || fit.recorded < least_recorded ||
      !(fit.fitted > least_i_over_sigma * fit.fitted_sigma))
    return;
  const Profile& profile = profile_of(prediction);
  const NetLevels levels(sums, profile);
  const NetPool all = levels.total();
  if (all.profile < least_recorded * levels.whole_profile()) return;

  const float intensity = fit.fitted * fit.partiality / fit.recorded;
  const float amplitude = intensity / levels.whole_profile();
  float whole_model = 0;
  for (const PixelPool& level : sums.levels) whole_model += level.profile + level.other_profile;
  LevelFractions fractions{.weight = 1};
  NetPool core;
  for (int i = 0; i < profile_levels; ++i) {
    const NetPool& level = levels[i];
    fractions.observed.at(i) = level.counts / intensity;
    fractions.modelled.at(i) = sums.levels.at(i).profile / whole_model;
    fractions.variance.at(i) = pool_variance(level, amplitude) / square(intensity) +
                               square(profile.scatter) * level.profile / all.profile;
    if (i < core_levels)
      core = {core.counts + level.counts, core.variance + level.variance, core.profile + level.profile};
  }
  if (fit.fitted > full_weight_i_over_sigma * fit.fitted_sigma) {
    const float share = core.profile / all.profile;
    const float noise = share * (1 - share) * intensity + square(1 - share) * core.variance +
                        square(share) * (all.variance - core.variance);
    fractions.scatter_observed = (square(core.counts - share * all.counts) - noise) / square(intensity);
    fractions.scatter_expected = share * (1 - share);
  }
  const float weight = std::min(square(fit.fitted / fit.fitted_sigma / full_weight_i_over_sigma), 1.0F);
  regions_.at(region_of(prediction)).add(fractions, weight);
  weight_since_update_ += weight;
}

void ProfileLearner::update() {
  // The expected relative difference of the whole detector from the model, and of a part from its whole.
  constexpr float model_error = 1;
  constexpr float regional_error = 0.15F;
  constexpr float remembered_weight = 4000;  // empirical: less follows change faster, but is noisier
  LevelFractions all;
  std::array<LevelFractions, shells> by_shell{};
  for (std::size_t region = 0; region < regions_.size(); ++region) {
    all.add(regions_.at(region), 1);
    by_shell.at(region / azimuths).add(regions_.at(region), 1);
  }
  const Profile overall = all.given(uncorrected_profile(), model_error);
  const float kept = std::exp(-weight_since_update_ / remembered_weight);
  for (std::size_t region = 0; region < regions_.size(); ++region) {
    profiles_.at(region) = regions_.at(region).given(
        by_shell.at(region / azimuths).given(overall, regional_error), regional_error);
    LevelFractions faded;
    faded.add(regions_.at(region), kept);
    regions_.at(region) = faded;
  }
  weight_so_far_ += std::exchange(weight_since_update_, 0);
}

bool ProfileLearner::is_rough() const {
  constexpr float enough_weight = 500;  // about 15 strong reflections in each region
  return weight_so_far_ < enough_weight;
}

}  // namespace braggd
