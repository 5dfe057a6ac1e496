// Measures how far pairs of normalised intensities differ beyond their errors. The measure is one minus their
// correlation, corrected for noise: 0 for equivalent reflections, and 1 for unrelated reflections. It is D in
// docs/methods-symmetry.md.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "crystal/symmetry/normalise.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {

struct NoisyValue {
  float value{}, variance{};
};

class Disagreement {
 public:
  void add(NoisyValue first, NoisyValue second) {
    // In mean intensities. A few stronger reflections would dominate the sums, and may be outliers.
    constexpr float strongest = 8;
    if (first.value > strongest || second.value > strongest) return;
    const double noise = first.variance + second.variance;
    // The 1 is the variance of acentric normalised intensities themselves, so only noise that rivals it
    // lowers a pair's weight. Below, 1 is their mean.
    const double weight = 1 / square(noise + 1);
    const double difference = weight * (square(first.value - second.value) - noise);
    const double spread = weight * (square(first.value - 1) + square(second.value - 1) - noise);
    difference_ += difference;
    spread_ += spread;
    difference_squared_ += square(difference);
    spread_squared_ += square(spread);
    cross_product_ += difference * spread;
    ++pairs_;
  }

  [[nodiscard]] bool is_measured() const {
    constexpr int fewest_pairs = 3;  // fewer give no useful estimate of the variance
    return pairs_ >= fewest_pairs && spread_ > 0;
  }
  [[nodiscard]] int pairs() const { return pairs_; }
  [[nodiscard]] double value() const { return difference_ / spread_; }
  /// The variance of `value`, to first order, from the scatter of the pairs.
  [[nodiscard]] double variance() const {
    return std::max(difference_squared_ - 2 * value() * cross_product_ + square(value()) * spread_squared_,
                    0.0) /
           square(spread_);
  }

 private:
  double difference_{}, spread_{}, difference_squared_{}, spread_squared_{}, cross_product_{};
  int pairs_{};
};

/// Normalised intensities, averaged over repeats and Friedel mates but with no other symmetry.
class FriedelMeans {
 public:
  void add(const Normalised& each) {
    Sums& sums = sums_[friedel_.of(each.index).key];
    sums = {sums.value + each.value, sums.variance + each.variance, sums.count + 1};
  }

  /// Adds `other` and the mean at `index` to `disagreement` as a pair, if that mean exists.
  void compare(Miller index, NoisyValue other, Disagreement& disagreement) const {
    const auto found = sums_.find(friedel_.of(index).key);
    if (found == sums_.end()) return;
    const Sums& sums = found->second;
    disagreement.add({sums.value / sums.count, sums.variance / square(sums.count)}, other);
  }

  [[nodiscard]] bool is_same(Miller first, Miller second) const {
    return friedel_.of(first).key == friedel_.of(second).key;
  }

 private:
  struct Sums {
    float value{}, variance{}, count{};
  };

  Orbits friedel_{{identity()}};
  std::unordered_map<std::int64_t, Sums> sums_;
};

}  // namespace braggd
