#include "crystal/integration/overlap_fit.hpp"

namespace braggd {
namespace {

float mean_depth(float profile, float pixels) { return -std::log(profile / pixels); }

}  // namespace

AmplitudePrior amplitude_prior(const ShoeboxSums& sums, const Profile& profile) {
  const NetLevels levels(sums, profile);
  NoOverlaps none;
  const AmplitudeSums fit = levels.solve(none);
  if (!(fit.profile > 0)) return {};
  const float measured = std::min(levels.total().profile / levels.whole_profile(), 1.0F);
  return {fit.amplitude(),
          1 / (1 / fit.profile + square(profile.scatter * fit.amplitude()) * (1 - measured) / measured)};
}

void Overlaps::add(const OverlapSums& shared, AmplitudePrior prior, const Profile& neighbours_profile,
                   const ShoeboxSums& sums, const Profile& profile) {
  // A neighbour's profile is less certain in its tails, where a small error of position changes it most.
  constexpr float depth_that_doubles_error = 2;
  Neighbour neighbour{.prior = prior, .amplitude = prior.amplitude};
  for (std::size_t i = 0; i < shared.size(); ++i) {
    const PixelPool& pool = shared.at(i);
    if (pool.pixels == 0) continue;
    const float depth = std::max(mean_depth(pool.other_profile, pool.pixels), 0.0F);
    neighbour.pools.at(i) = {
        net_pool(pool, profile_level(mean_depth(pool.profile, pool.pixels)), sums, profile),
        pool.other_profile * neighbours_profile.correction.at(profile_level(depth)),
        neighbours_profile.scatter * (1 + depth / depth_that_doubles_error)};
  }
  neighbours_.push_back(neighbour);
}

NetPool Overlaps::total() const {
  NetPool sum;
  for (const Neighbour& neighbour : neighbours_) {
    for (const auto& [own, profile, error] : neighbour.pools)
      sum = {sum.counts + own.counts - neighbour.amplitude * profile,
             sum.variance + own.variance + std::max(neighbour.amplitude, 0.0F) * profile,
             sum.profile + own.profile, sum.ring_pixels + own.ring_pixels};
  }
  return sum;
}

void Overlaps::add_to(AmplitudeSums& sums, float amplitude) {
  // No neighbour is brighter than a detector can count. The bound keeps coincident spots from being singular.
  constexpr float least_weight = 1e-14F;
  constexpr float least_kept = 1e-4F;  // of the information; less would be lost in rounding
  for (Neighbour& neighbour : neighbours_) {
    AmplitudeSums own;    // weighted by this reflection's profile
    AmplitudeSums other;  // weighted by the neighbour's
    float curvature = neighbour.prior.weight + least_weight;
    for (const auto& [pool, profile, error] : neighbour.pools) {
      const float intruding = std::max(neighbour.amplitude, 0.0F) * profile;
      const float variance_alone = pool_variance(pool, amplitude);
      const float weight = 1 / (variance_alone + intruding + square(error * intruding));
      own.add(pool, weight * pool.profile);
      other.add(pool, weight * profile);
      curvature += weight * square(profile);
      sums.profile_if_alone += square(pool.profile) / variance_alone;
    }
    other.counts += neighbour.prior.weight * neighbour.prior.amplitude;
    neighbour.amplitude = (other.counts - other.profile * amplitude) / curvature;
    const float coupling = other.profile / curvature;
    const float kept = own.profile - coupling * other.profile;
    if (kept < least_kept * own.profile) continue;
    sums.add({.counts = own.counts - coupling * other.counts,
              .profile = kept,
              .ring_pixels = own.ring_pixels - coupling * other.ring_pixels,
              .ice_counts = own.ice_counts - coupling * other.ice_counts},
             1);
  }
}

}  // namespace braggd
