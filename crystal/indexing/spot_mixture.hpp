// The expectation step of a lattice's fit, which compares every spot with its nearest lattice point.
#pragma once

#include <algorithm>

#include "crystal/indexing/lattice_fit.hpp"
#include "crystal/indexing/normal_equations.hpp"
#include "crystal/numerics/packs.hpp"

namespace braggd {

using FitEquations = NormalEquations<2>;  // the extra parameters are the beam centre's shift

/// The observed and the expected scatter along the direction of one variance of a Spread. Their ratio is the
/// factor that updates the variance.
struct VarianceBalance {
  double seen{}, expected{};

  [[nodiscard]] float ratio() const {
    // One round changes a variance at most twentyfold, so that a poor start cannot collapse or inflate it.
    constexpr double least_ratio = 0.05, greatest_ratio = 20.0;
    // Guards against division by zero.
    constexpr double least_divisor = 1e-30;
    return static_cast<float>(std::clamp(seen / (expected + least_divisor), least_ratio, greatest_ratio));
  }
};

/// The sums of one pass over the spots. Each spot is weighted by the probability that it belongs to the
/// lattice.
struct MixtureSums {
  FitEquations equations;
  VarianceBalance position, size, mosaic, bandwidth;
  double spots{};  // the sum of the weights
  double log_likelihood{};
};

class SpotMixture {
 public:
  /// There must be at least one spot.
  explicit SpotMixture(std::span<const ReciprocalSpot> reciprocal_spots);

  /// One pass over the spots. `lattice_fraction` of them are expected to belong to the lattice.
  MixtureSums weigh(const LatticeFit& fit, float lattice_fraction);

  [[nodiscard]] int size() const { return size_; }
  /// The spot's nearest Miller index in the latest pass.
  [[nodiscard]] Vec3 index(int spot) const { return packs_[spot / pack_size].index[spot % pack_size]; }
  /// The spot's density under its lattice point's Gaussian, over that of a stray, which is uniform over the
  /// reciprocal cell. From the latest pass.
  [[nodiscard]] float odds(int spot) const { return packs_[spot / pack_size].odds[spot % pack_size]; }

  struct Pack {
    Vec3Pack q, ray, travel, per_fast_px, per_slow_px;
    Vec3Pack index;
    FloatPack odds;

    ReciprocalSpot operator[](int slot) const {
      return {q[slot], ray[slot], travel[slot], per_fast_px[slot], per_slow_px[slot]};
    }
  };

 private:
  int size_;
  std::vector<Pack> packs_;  // the last spot fills any slots that are left over
};

}  // namespace braggd
