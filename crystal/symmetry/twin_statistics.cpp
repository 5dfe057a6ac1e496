#include "crystal/symmetry/twin_statistics.hpp"

#include <algorithm>
#include <cmath>

#include "crystal/numerics/quantile.hpp"
#include "support/vector.hpp"

namespace braggd {
namespace {

constexpr std::size_t fewest_neighbours = 300;  // they give the mean |L| to 0.017; fewer would decide nothing
/// A verdict on twinning needs a statistic to clear its limit by this many standard errors.
constexpr double twinning_sigmas = 2;

/// Errors in real data can make the neighbours as alike as nearly this twin fraction does. So small a twin's
/// law cannot pass for symmetry.
constexpr double small_fraction = 0.16;

/// The neighbours' disagreement for a twin fraction.
constexpr double neighbours_level(double fraction) {
  const double variance = 1 - 2 * fraction * (1 - fraction);
  return 3 * variance / (2 + variance);
}

struct MeanL {
  double value{}, sigma{};
  bool is_precise{};  // noise has hardly raised it
};

/// Noise raises |L|, so only precise pairs count, or the most precise if those are few.
MeanL mean_l_of(std::span<const IntensityPair> neighbours) {
  constexpr float precise_variance = 0.1F;  // each intensity is known to about a fifth of its expected value
  constexpr double l_sigma = 0.29;          // of one |L|, which is uniform from 0 to 1 without twinning
  const double least_share = static_cast<double>(fewest_neighbours) / static_cast<double>(neighbours.size());
  const float noisiest =
      std::max(precise_variance,
               quantile(neighbours, least_share, [](const IntensityPair& each) { return each.variance; }));
  double sum = 0;
  double pairs = 0;
  for (const IntensityPair& each : neighbours) {
    if (each.variance > noisiest) continue;
    // A pair that is all noise counts as unlike, so that weak data cannot look twinned.
    sum += each.sum > 0 ? std::min(std::fabs(each.difference) / each.sum, 1.0F) : 1;
    ++pairs;
  }
  return {sum / pairs, l_sigma / std::sqrt(pairs), noisiest == precise_variance};
}

/// Whether neighbouring reflections disagree significantly less than a single crystal's do.
bool looks_twinned(const Disagreement& neighbours) {
  return neighbours.is_measured() &&
         neighbours.value + twinning_sigmas * neighbours.sigma_at(1) < neighbours_level(small_fraction);
}

}  // namespace

bool hints_at_twinning(const Disagreement& neighbours) {
  constexpr double least_fraction = 0.1;  // real single crystals come close to this
  constexpr double surely_alike_sigmas = 3;
  return neighbours.is_measured() && neighbours.value < neighbours_level(least_fraction) &&
         neighbours.value + surely_alike_sigmas * neighbours.sigma_at(1) < neighbours_level(0);
}

double rounded_fraction(double fraction) { return std::round(100 * fraction) / 100; }

double intensity_variance(const Disagreement& neighbours) {
  const double level = std::clamp(neighbours.value, neighbours_level(0.5), neighbours_level(0));
  return 2 * level / (3 - level);
}

std::optional<Twinning> test_twinning(std::span<const IntensityPair> neighbours,
                                      const Disagreement& overall) {
  constexpr double suspect_mean_l = 0.45;  // as for a twin fraction of 0.09
  if (neighbours.size() < fewest_neighbours || !overall.is_measured()) return std::nullopt;
  const MeanL mean_l = mean_l_of(neighbours);
  // Sigmas that are far too large lower the disagreement, but they do not affect L.
  constexpr double clear_mean_l = 0.48;
  const bool is_clear = mean_l.is_precise && mean_l.value > clear_mean_l;
  const bool suspected =
      (looks_twinned(overall) && !is_clear) || mean_l.value + twinning_sigmas * mean_l.sigma < suspect_mean_l;
  const double harmless = neighbours_level(small_fraction);
  const double fraction = (1 - std::sqrt(std::max(2 * intensity_variance(overall) - 1, 0.0))) / 2;
  return Twinning{
      .mean_l = mean_l.value,
      .fraction = rounded_fraction(fraction),
      .suspected = suspected,
      .ruled_out = !suspected && overall.value - twinning_sigmas * overall.sigma_at(harmless) > harmless};
}

}  // namespace braggd
