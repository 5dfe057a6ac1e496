// How far pairs of normalised intensities differ beyond their errors: 0 if they are equivalent, and 1 if
// they are unrelated. It is one less their correlation, corrected for noise.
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
    constexpr float strongest = 8;  // a few giants would decide alone, and may be outliers
    if (first.value > strongest || second.value > strongest) return;
    const double noise = first.variance + second.variance;
    const double weight = 1 / square(noise + 1);
    const double apart = weight * (square(first.value - second.value) - noise);
    const double spread = weight * (square(first.value - 1) + square(second.value - 1) - noise);
    apart_ += apart;
    spread_ += spread;
    apart_squared_ += square(apart);
    spread_squared_ += square(spread);
    together_ += apart * spread;
    ++pairs_;
  }

  [[nodiscard]] bool is_measured() const { return pairs_ >= 3 && spread_ > 0; }
  [[nodiscard]] int pairs() const { return pairs_; }
  [[nodiscard]] double value() const { return apart_ / spread_; }
  [[nodiscard]] double variance() const {
    return std::max(apart_squared_ - 2 * value() * together_ + square(value()) * spread_squared_, 0.0) /
           square(spread_);
  }

 private:
  double apart_{}, spread_{}, apart_squared_{}, spread_squared_{}, together_{};
  int pairs_{};
};

/// Normalised intensities, averaged by Friedel's law alone.
class FriedelMeans {
 public:
  void add(const Normalised& each) {
    Sums& sums = sums_[friedel_.of(each.index).key];
    sums = {sums.value + each.value, sums.variance + each.variance, sums.count + 1};
  }

  /// Adds the pair, if there is a mean at `index`.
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
