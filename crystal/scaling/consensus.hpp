// What a reflection's observations agree on. Each Friedel mate has its own mean, and borrows from the other
// as far as the anomalous signal allows, so that signal neither disturbs the scales nor looks like outliers.
#pragma once

#include <algorithm>
#include <array>

#include "model/results/merged.hpp"

namespace braggd {

struct WeightedSum {
  double weight{}, sum{};

  BRAGGD_HD void add(double value, double value_weight) {
    weight += value_weight;
    sum += value_weight * value;
  }
  [[nodiscard]] BRAGGD_HD double mean() const { return weight > 0 ? sum / weight : 0; }
};

struct Consensus {
  std::array<WeightedSum, 2> friedel_signs{};
  double mate_variance{};  // of the true difference between the two

  [[nodiscard]] BRAGGD_HD WeightedSum of(int friedel_sign) const {
    const WeightedSum& other = friedel_signs[1 - friedel_sign];
    WeightedSum both = friedel_signs[friedel_sign];
    both.add(other.mean(), other.weight / (1 + other.weight * mate_variance));
    return both;
  }

  /// The square of how many sigmas one of the observations lies from the others' consensus. It went in with
  /// `weight`, which may be less than its variance alone would give. 0 if there are no others.
  [[nodiscard]] BRAGGD_HD double deviation_squared(int friedel_sign, double value, double variance,
                                                   double weight) const {
    WeightedSum others = of(friedel_sign);
    others.add(value, -weight);
    return others.weight > 1e-9 * weight ? square(value - others.mean()) / (variance + 1 / others.weight) : 0;
  }
};

/// `expected` is the intensity that the observation should have had.
BRAGGD_HD inline float total_variance(const ErrorModel& errors, float counting_variance, float expected) {
  return errors.poisson * counting_variance + errors.systematic * square(expected);
}

}  // namespace braggd
