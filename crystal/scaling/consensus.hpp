// The mean intensity of a reflection's observations. Each Friedel mate has its own mean, which borrows from
// the other mate as far as the anomalous signal allows. That signal then neither biases the scales nor looks
// like outliers.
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

/// A `friedel_sign` is 0 for one mate and 1 for the other; a centric reflection has only 0. The mates are
/// treated alike, so it does not matter here which is I(+). Scaling takes the signs from Orbits, whose 0 may
/// be either mate; merging relabels them so that 0 is I(+) and 1 is I(-).
struct Consensus {
  std::array<WeightedSum, 2> mates{};  // by Friedel sign
  double mate_variance{};              // of the true difference between the mates

  /// One mate's sum, plus the other mate's mean with a weight that `mate_variance` reduces.
  [[nodiscard]] BRAGGD_HD WeightedSum of(int friedel_sign) const {
    const WeightedSum& other = mates[1 - friedel_sign];
    WeightedSum both = mates[friedel_sign];
    both.add(other.mean(), other.weight / (1 + other.weight * mate_variance));
    return both;
  }

  /// The squared deviation, in sigmas, of one observation from the mean of the other observations; 0 if there
  /// are none. `weight` is the weight with which the observation was added, which may be less than 1 /
  /// `variance`.
  [[nodiscard]] BRAGGD_HD double deviation_squared(int friedel_sign, double value, double variance,
                                                   double weight) const {
    constexpr double rounding_residue = 1e-9;  // of `weight`; all that is left if there are no others
    WeightedSum others = of(friedel_sign);
    others.add(value, -weight);
    return others.weight > rounding_residue * weight
               ? square(value - others.mean()) / (variance + 1 / others.weight)
               : 0;
  }
};

/// The error model's variance. `expected` is the intensity that the observation should have had. XDS writes
/// this as a (counting variance + b I^2), so its a is `poisson`, its b is `systematic` / `poisson`, and ISa
/// is 1 / sqrt(`systematic`). The a and b that braggd reports are not XDS's, but the square roots of
/// `poisson` and `systematic`.
BRAGGD_HD inline float total_variance(const ErrorModel& errors, float counting_variance, float expected) {
  return errors.poisson * counting_variance + errors.systematic * square(expected);
}

}  // namespace braggd
