// A bounded part of any number of observations, from which symmetry and scales are found. It keeps a
// reflection together with all that any space group could make equivalent to it.
#pragma once

#include <span>
#include <vector>

#include <utility>
#include "crystal/symmetry/point_groups.hpp"
#include "model/results/observation.hpp"
#include "support/random_bits.hpp"

namespace braggd {

class ObservationSample {
 public:
  ObservationSample(const PointGroup& lattice, std::size_t capacity)
      : orbits_(lattice), capacity_(capacity) {}

  /// Thins the sample when it outgrows its capacity.
  void add(std::span<const Observation> observations) {
    for (const Observation& each : observations) {
      // Reflections on an axis are few, and the screw axes need every one.
      const Orbit orbit = orbits_.of(each.index);
      const double lot = orbit.epsilon == 1 ? lot_of(orbit) : 0;
      if (lot >= share_) continue;
      kept_.push_back(each);
      lots_.push_back(lot);
      while (kept_.size() > capacity_ && share_ > least_share) thin();
    }
  }

  [[nodiscard]] const std::vector<Observation>& observations() const { return kept_; }
  /// It still knows its draw afterwards.
  std::vector<Observation> take() {
    lots_ = std::vector<double>();
    return std::exchange(kept_, {});
  }

  /// Whether a reflection is in the fair draw, of which `share()` is the size.
  [[nodiscard]] bool draws(Miller index) const { return lot_of(orbits_.of(index)) < share_; }
  [[nodiscard]] double share() const { return share_; }

 private:
  static constexpr double least_share = 1e-4;

  /// From 0 to 1. Those under the share are drawn.
  static double lot_of(Orbit orbit) { return static_cast<double>(random_bits(1, orbit.key) >> 11) * 0x1p-53; }

  void thin() {
    share_ *= 0.8;
    std::size_t count = 0;
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      kept_[count] = kept_[i];
      lots_[count] = lots_[i];
      count += lots_[i] < share_ ? 1 : 0;
    }
    kept_.resize(count);
    lots_.resize(count);
  }

  Orbits orbits_;
  std::size_t capacity_;
  double share_ = 1;
  std::vector<Observation> kept_;
  std::vector<double> lots_;  // of those
};

}  // namespace braggd
