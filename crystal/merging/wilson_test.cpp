#include "crystal/merging/wilson_test.hpp"

#include <algorithm>
#include <functional>

#include "crystal/numerics/quantile.hpp"
#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

/// The number of sampled observations that stand for a resolution. More would blur the Wilson plot's bumps.
constexpr std::ptrdiff_t shell_entries = 600;
/// Noise seldom moves an observation by more than this.
constexpr float noise_sigmas = 4;

}  // namespace

WilsonTest::WilsonTest(std::span<const Observation> scaled, const Mat3& a_matrix, const PointGroup& rotations)
    : a_matrix_(a_matrix), rotations_(rotations), orbits_(rotations) {
  for (const Observation& each : scaled) {
    const Vec3 q = a_matrix * to_vector(each.index);
    const auto epsilon = static_cast<float>(orbits_.of(each.index).epsilon);
    entries_.push_back({norm(q), unit(q), each.intensity / epsilon});
  }
  std::ranges::stable_sort(entries_, {}, &Entry::inverse_d);
}

std::span<const WilsonTest::Entry> WilsonTest::entries_near(float inverse_d) const {
  const std::ptrdiff_t count = std::min(shell_entries, std::ssize(entries_));
  const std::ptrdiff_t middle =
      std::ranges::lower_bound(entries_, inverse_d, {}, &Entry::inverse_d) - entries_.begin();
  return std::span(entries_).subspan(
      std::clamp<std::ptrdiff_t>(middle - count / 2, 0, std::ssize(entries_) - count), count);
}

// Diffraction may be anisotropic, so the mean is that of the reflection's own direction if that is higher.
float WilsonTest::rarity_per_intensity(Miller index) const {
  constexpr float same_direction_cosine = 0.87F;  // 30 degrees
  constexpr std::size_t fewest_for_a_mean = 20;
  // The mean comes from the intensity that a fifth exceed, which outliers hardly move.
  constexpr double upper_quantile = 0.8;
  constexpr float quantile_over_mean = 1.6F;
  const std::span<const Entry> shell = entries_near(norm(a_matrix_ * to_vector(index)));
  if (shell.size() < fewest_for_a_mean) return 0;
  std::vector<Vec3> mates;
  for (const Mat3& rotation : rotations_)
    mates.push_back(unit(a_matrix_ * to_vector(reindexed(index, rotation))));
  std::vector<Entry> cone;
  std::ranges::copy_if(shell, std::back_inserter(cone), [&](const Entry& each) {
    return std::ranges::any_of(
        mates, [&](Vec3 mate) { return std::fabs(dot(mate, each.direction)) > same_direction_cosine; });
  });
  float high = quantile(shell, upper_quantile, std::mem_fn(&Entry::intensity));
  if (cone.size() >= fewest_for_a_mean)
    high = std::max(high, quantile(cone, upper_quantile, std::mem_fn(&Entry::intensity)));
  const Orbit orbit = orbits_.of(index);
  // A centric reflection's distribution falls off half as fast.
  const bool is_centric = orbits_.of({-index.h, -index.k, -index.l}).friedel_sign == orbit.friedel_sign;
  return high > 0 ? quantile_over_mean / (high * static_cast<float>(orbit.epsilon) * (is_centric ? 2 : 1))
                  : 0;
}

/// A quick test that clears nearly all intensities: some of a few at the same resolution are not far weaker.
bool WilsonTest::is_ordinary(Miller index, float intensity) const {
  constexpr std::size_t glanced_at = 30;
  constexpr int fewest_comparable = 5;
  constexpr float comparable_ratio = 4;
  const std::span<const Entry> shell = entries_near(norm(a_matrix_ * to_vector(index)));
  return shell.size() < 2 * glanced_at ||
         std::ranges::count_if(shell.subspan((shell.size() - glanced_at) / 2, glanced_at),
                               [&](const Entry& each) {
                                 return comparable_ratio * each.intensity > intensity;
                               }) >= fewest_comparable;
}

void WilsonTest::judge(Miller index, std::vector<Equivalent>& equivalents, const ErrorModel& errors) const {
  if (equivalents.size() > 2) return;
  // An ice spot in the background gives a negative intensity, which must not outvote a sound one.
  std::erase_if(equivalents, [](const Equivalent& each) {
    return each.observation.intensity < -noise_sigmas * each.observation.sigma;
  });
  if (!equivalents.empty()) judge_highest(index, equivalents, errors);
}

void WilsonTest::judge_highest(Miller index, std::vector<Equivalent>& equivalents,
                               const ErrorModel& errors) const {
  // An intensity is impossible at 20 times the mean, as in XDS. That leaves room for a pseudo-translation,
  // which doubles the mean of some reflections.
  constexpr float impossible_rarity = 20;
  constexpr float decisive_rarity = 3;  // the higher of a pair that disagrees is 20 times less likely
  const std::size_t before = equivalents.size();
  std::ranges::sort(equivalents, {}, [](const Equivalent& each) { return each.observation.intensity; });
  Observation& low = equivalents.front().observation;
  Observation& high = equivalents.back().observation;
  const float gap = high.intensity - low.intensity;
  const bool disagree = before == 2 && pair_disagrees(equivalents, errors);
  // Two observations that agree confirm each other, and an observation within its noise needs no test.
  if (!disagree &&
      (before == 2 || high.intensity < noise_sigmas * high.sigma || is_ordinary(index, high.intensity)))
    return;
  const float rarity = rarity_per_intensity(index);
  if (disagree ? gap * rarity > decisive_rarity
               : (high.intensity - noise_sigmas * high.sigma) * rarity > impossible_rarity)
    return equivalents.pop_back();
  if (!disagree) return;
  for (Observation* each : {&low, &high}) each->sigma = std::sqrt(square(each->sigma) + square(gap) / 2);
}

}  // namespace braggd
