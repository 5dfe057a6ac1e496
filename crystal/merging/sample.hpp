// A sample of bounded size from any number of observations, from which symmetry and scales are found. The
// sample keeps or drops together all the reflections that the lattice's symmetry relates, so their
// multiplicity is preserved in every possible space group.
#pragma once

#include <span>
#include <vector>

#include <utility>
#include "crystal/symmetry/point_groups.hpp"
#include "model/results/observation.hpp"
#include "support/parallel.hpp"
#include "support/random_bits.hpp"

namespace braggd {

class ObservationSample {
 public:
  ObservationSample(const PointGroup& lattice, std::size_t capacity)
      : orbits_(lattice), capacity_(capacity) {}

  /// Thins the sample when it outgrows its capacity.
  void add(std::span<const Observation> observations) {
    constexpr std::size_t observations_a_share = 4096;
    std::vector<double> lots(observations.size());
    for_each_range(lots.size(), observations_a_share, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) {
        // Reflections on a symmetry axis are always kept: they are few, and finding screw axes needs them
        // all.
        const Orbit orbit = orbits_.of(observations[i].index);
        // Epsilon counts the rotations that leave the index unchanged. A lot of 0 is below every share.
        lots[i] = orbit.epsilon == 1 ? lot_of(orbit) : 0;
      }
    });
    // Memory that is never touched costs nothing, whereas growing touches it twice.
    kept_.reserve(capacity_ + 1);
    for (std::size_t i = 0; i < lots.size(); ++i) {
      if (lots[i] >= share_) continue;
      kept_.push_back(observations[i]);
      lots_.push_back(lots[i]);
      while (kept_.size() > capacity_ && share_ > least_share) thin();
    }
  }

  [[nodiscard]] const std::vector<Observation>& observations() const { return kept_; }
  /// Moves the observations out. `draws` and `share` remain valid.
  std::vector<Observation> take() {
    lots_ = std::vector<double>();
    return std::exchange(kept_, {});
  }

  /// Whether a reflection is in the random draw, which takes the fraction `share()` of all reflections. Axial
  /// reflections that were kept only for the screw axes are not in the draw.
  [[nodiscard]] bool draws(Miller index) const { return lot_of(orbits_.of(index)) < share_; }
  [[nodiscard]] double share() const { return share_; }

 private:
  /// Thinning stops at this fraction, since axial reflections alone might exceed the capacity.
  static constexpr double least_share = 1e-4;

  /// A reproducible random number from 0 to 1, made from a hash's top 53 bits. A reflection is drawn if its
  /// lot is less than the share.
  static double lot_of(Orbit orbit) { return static_cast<double>(random_bits(1, orbit.key) >> 11) * 0x1p-53; }

  void thin() {
    constexpr double kept_fraction = 0.8;  // nearer to 1 keeps the sample fuller, but thins more often
    share_ *= kept_fraction;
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
  std::vector<double> lots_;  // one for each kept observation
};

}  // namespace braggd
