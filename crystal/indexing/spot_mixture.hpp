// The expectation step of a lattice's fit: every spot is held against its nearest lattice point.
#pragma once

#include <algorithm>

#include "crystal/indexing/lattice_fit.hpp"
#include "crystal/indexing/normal_equations.hpp"
#include "crystal/numerics/packs.hpp"

namespace braggd {

using FitEquations = NormalEquations<2>;  // the extra parameters are the shift

/// A variance is right when the scatter seen along its direction equals the scatter expected there.
struct VarianceBalance {
  double seen{}, expected{};

  [[nodiscard]] float ratio() const {
    return static_cast<float>(std::clamp(seen / (expected + 1e-30), 0.05, 20.0));
  }
};

/// What one pass over the spots adds up, each weighted by the chance that it belongs to the lattice.
struct MixtureSums {
  FitEquations equations;
  VarianceBalance position, size, mosaic, bandwidth;
  double spots{};
  double log_likelihood{};
};

class SpotMixture {
 public:
  /// There must be at least one.
  explicit SpotMixture(std::span<const ReciprocalSpot> reciprocal_spots);

  /// `share` of the spots are expected to belong to the lattice.
  MixtureSums weigh(const LatticeFit& fit, float share);

  [[nodiscard]] int size() const { return size_; }
  /// These two are as the latest pass found them. The odds say how much likelier the lattice makes a spot
  /// than chance does.
  [[nodiscard]] Vec3 index(int spot) const { return packs_[spot / pack_size].index[spot % pack_size]; }
  [[nodiscard]] float odds(int spot) const { return packs_[spot / pack_size].odds[spot % pack_size]; }

  struct Pack {
    Vec3Pack q, ray, sweep, per_fast_px, per_slow_px;
    Vec3Pack index;
    FloatPack odds;

    ReciprocalSpot operator[](int slot) const {
      return {q[slot], ray[slot], sweep[slot], per_fast_px[slot], per_slow_px[slot]};
    }
  };

 private:
  int size_;
  std::vector<Pack> packs_;  // the last spot fills any slots that are left over
};

}  // namespace braggd
