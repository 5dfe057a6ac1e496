#include "crystal/symmetry/disagreement.hpp"

#include <algorithm>
#include <cmath>

#include "crystal/numerics/quantile.hpp"
#include "support/vector.hpp"

namespace braggd {
namespace {

/// The mean of sum^2 over the mean of difference^2, for unrelated acentric reflections.
constexpr double unrelated_ratio = 3;

/// The variance of a pair's difference if the disagreement is `level`.
double difference_variance(const IntensityPair& pair, double level) {
  return pair.variance + std::max(level, 0.0) * square(pair.sum) / unrelated_ratio;
}

/// Uses the pairs that a disagreement of `level` can explain.
Disagreement disagreement_within(std::span<const IntensityPair> pairs, double level) {
  constexpr double outlier_sigmas = 4;  // drops only 0.1 % of a Gaussian variance
  // Noise lowers a pair's weight once it passes about a sixth of the mean intensity, and strength does once
  // the pair has twice the mean. A stronger dependence on the measured sum would bias weak data.
  constexpr double least_variance = 0.05;
  constexpr double variance_per_sum_squared = 0.003;
  double differences = 0, sums = 0, noise = 0, spread = 0, spread_squared = 0;
  for (const IntensityPair& pair : pairs) {
    const double variance = difference_variance(pair, level);
    if (square(pair.difference) > square(outlier_sigmas) * variance) continue;
    const double weight =
        1 / square(pair.variance + least_variance + variance_per_sum_squared * square(pair.sum));
    differences += weight * (square(pair.difference) - pair.variance);
    sums += weight * (square(pair.sum) - pair.variance);
    noise += weight * pair.variance;
    spread += weight * variance;
    spread_squared += square(weight * variance);
  }
  // Where the noise exceeds the signal, the ratio is unstable.
  if (!(sums > noise) || !(spread_squared > 0)) return {};
  return {.value = unrelated_ratio * differences / sums,
          .noise = unrelated_ratio * noise / sums,
          .pairs = square(spread) / spread_squared};
}

}  // namespace

double Disagreement::sigma_at(double level) const {
  constexpr double variance_uncertainty = 0.1;  // relative; empirical, for a fitted error model
  return std::sqrt(2 * square(std::max(level, 0.0) + noise) / pairs + square(variance_uncertainty * noise));
}

Disagreement disagreement_of(std::span<const IntensityPair> pairs) {
  constexpr std::size_t fewest_to_trim = 20;  // among fewer, an outlier cannot be told from the rest
  constexpr double median_chi_squared = 0.455;
  constexpr int trimming_rounds = 3;  // the median starts near enough for these to converge
  if (pairs.size() < fewest_to_trim) return disagreement_within(pairs, /*level=*/1);
  const auto relative_square = [](const IntensityPair& pair) {
    return square(pair.difference) / (square(pair.sum) + pair.variance);
  };
  Disagreement found{.value = unrelated_ratio * quantile(pairs, 0.5, relative_square) / median_chi_squared};
  for (int round = 0; round < trimming_rounds; ++round) found = disagreement_within(pairs, found.value);
  return found;
}

double noise_free_cc(std::span<const IntensityPair> pairs) {
  constexpr float strongest_sum = 16;  // a few stronger pairs would dominate, and may be outliers
  double weights = 0, sums = 0, sums_squared = 0, differences_squared = 0;
  for (const IntensityPair& pair : pairs) {
    if (pair.sum > strongest_sum) continue;
    // The 1 is the variance of the intensities themselves, so only noise that rivals it lowers the weight.
    const double weight = 1 / square(1.0 + pair.variance);
    weights += weight;
    sums += weight * pair.sum;
    sums_squared += weight * (square(pair.sum) - pair.variance);
    differences_squared += weight * (square(pair.difference) - pair.variance);
  }
  const double spread = sums_squared - square(sums) / weights + differences_squared;
  return spread > 0 ? std::clamp(1 - 2 * differences_squared / spread, -1.0, 1.0) : 0;
}

}  // namespace braggd
