// Refines a lattice against spots of which an unknown share belongs to it.
//
// Each spot is either a draw from the Gaussian around its nearest lattice point (crystal/spread.hpp),
// or a stray that is equally likely anywhere. Expectation-maximisation fits the lattice, the Gaussian
// and the share together. That one model rejects outliers, gives the lattice's uncertainty, and says
// how much better than chance the lattice is.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "crystal/indexing/observation.hpp"
#include "model/reflection.hpp"

namespace braggd {

struct IndexedSpot {
  int observation{};
  Miller index;
};

struct LatticeFit {
  Mat3 a_matrix;           // primitive a*, b*, c*
  PixelPosition shift_px;  // what must be added to the spots' positions: an error of the beam centre
  Spread spread;
  std::array<double, 81> covariance{};  // of `a_matrix`, by columns
  double evidence{};  // log odds against there being no lattice, with the freedom to choose one paid for
  std::vector<IndexedSpot> indexed;  // at most one for each index
};

/// Empty if the lattice collapses or keeps too few spots to be determined.
std::optional<LatticeFit> fit_lattice(const Mat3& a_matrix, std::span<const Observation> observations);

/// The scattering vector, with the fit's shift applied.
inline Vec3 shifted_q(const Observation& observation, PixelPosition shift_px) {
  return observation.q + observation.per_fast_px * shift_px.x + observation.per_slow_px * shift_px.y;
}

/// The standard deviation of the cell's volume, over the volume.
double volume_uncertainty(const LatticeFit& fit);

}  // namespace braggd
