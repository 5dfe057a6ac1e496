// A bounded part of any number of measurements, from which symmetry and scales are found. It keeps a
// reflection together with all that any space group could make equivalent to it.
#pragma once

#include <span>
#include <vector>

#include <utility>
#include "crystal/symmetry/point_groups.hpp"
#include "model/measurement.hpp"
#include "model/random_bits.hpp"

namespace braggd {

class MeasurementSample {
 public:
  MeasurementSample(const PointGroup& lattice, std::size_t capacity)
      : orbits_(lattice), capacity_(capacity) {}

  /// Thins the sample when it outgrows its capacity.
  void add(std::span<const Measurement> measurements) {
    // Reflections on an axis are few, and the screw axes need every one.
    const auto is_spare = [&](const Measurement& each) {
      const Orbit orbit = orbits_.of(each.index);
      return !is_drawn(orbit) && orbit.epsilon == 1;
    };
    std::ranges::remove_copy_if(measurements, std::back_inserter(kept_), is_spare);
    while (kept_.size() > capacity_ && share_ > least_share) {
      share_ *= 0.8;
      std::erase_if(kept_, is_spare);
    }
  }

  [[nodiscard]] const std::vector<Measurement>& measurements() const { return kept_; }
  /// It still knows its draw afterwards.
  std::vector<Measurement> take() { return std::exchange(kept_, {}); }

  /// Whether a reflection is in the fair draw, of which `share()` is the size.
  [[nodiscard]] bool draws(Miller index) const { return is_drawn(orbits_.of(index)); }
  [[nodiscard]] double share() const { return share_; }

 private:
  static constexpr double least_share = 1e-4;

  [[nodiscard]] bool is_drawn(Orbit orbit) const {
    return static_cast<double>(random_bits(1, orbit.key) >> 11) * 0x1p-53 < share_;
  }

  Orbits orbits_;
  std::size_t capacity_;
  double share_ = 1;
  std::vector<Measurement> kept_;
};

}  // namespace braggd
