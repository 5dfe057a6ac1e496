#include "crystal/serial/friedel_mean.hpp"

#include <algorithm>

namespace braggd {
namespace {

bool has_both_mates(const FriedelPair& pair) { return pair.plus.sigma > 0 && pair.minus.sigma > 0; }

/// A Bijvoet difference is proportional to the structure factor and to that of the anomalous scatterers.
double difference_scale(const FriedelPair& pair) {
  return static_cast<double>(std::max(pair.weighted_mean.value, 0.0F)) * pair.shell_mean;
}

}  // namespace

// Maximum likelihood by Fisher's scoring.
float anomalous_variance(std::span<const FriedelPair> pairs) {
  constexpr int rounds = 6;                   // the weights depend only weakly on the result
  constexpr double largest_chi_squared = 16;  // so that an outlier does not pass for signal
  double variance = 0;
  for (int round = 0; round < rounds; ++round) {
    double gradient = 0;
    double information = 0;
    for (const FriedelPair& pair : pairs) {
      if (!has_both_mates(pair)) continue;
      const double expected = square<double>(pair.plus.sigma) + square<double>(pair.minus.sigma) +
                              variance * difference_scale(pair);
      const double slope = difference_scale(pair) / expected;
      gradient +=
          slope *
          (std::min(square<double>(pair.plus.value - pair.minus.value) / expected, largest_chi_squared) - 1);
      information += square(slope);
    }
    if (information > 0) variance = std::max(variance + gradient / information, 0.0);
  }
  return static_cast<float>(variance);
}

Intensity balanced_mean(const FriedelPair& pair, float anomalous_variance) {
  if (!has_both_mates(pair)) return pair.weighted_mean;
  const double difference_variance = anomalous_variance * difference_scale(pair);
  const auto plus_variance = square<double>(pair.plus.sigma);
  const auto minus_variance = square<double>(pair.minus.sigma);
  const double plus_share =
      (minus_variance + difference_variance / 2) / (plus_variance + minus_variance + difference_variance);
  const double variance = square(plus_share) * plus_variance + square(1 - plus_share) * minus_variance +
                          square(plus_share - 0.5) * difference_variance;
  return {static_cast<float>(plus_share * pair.plus.value + (1 - plus_share) * pair.minus.value),
          static_cast<float>(std::sqrt(variance))};
}

}  // namespace braggd
