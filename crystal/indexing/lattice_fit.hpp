// Refines a lattice against spots of which an unknown share belongs to it.
//
// Each spot is either a draw from the Gaussian around its nearest lattice point (crystal/lattice/spread.hpp),
// or a stray that is equally likely anywhere. Expectation-maximisation fits the lattice, the Gaussian
// and the share together. That one model rejects outliers, gives the lattice's uncertainty, and says
// how much better than chance the lattice is.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "crystal/indexing/reciprocal_spot.hpp"
#include "crystal/lattice/spread.hpp"

namespace braggd {

struct IndexedSpot {
  int reciprocal_spot{};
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

/// How far a lattice is expected to lie from where its fit starts, as standard deviations.
struct FitPrior {
  float strain{};  // of the cell's shape
  float scale{};   // of its size
  float turn_rad{};
  float shift_px{};
  bool operator==(const FitPrior&) const = default;
};

constexpr float refined_shift_px = 0.05F;  // once the geometry has been refined

constexpr FitPrior any_lattice{0.8F, 0.5F, 0.8F, 2};
constexpr FitPrior given_cell_prior{0.008F, 0.015F, 0.8F, 2};
constexpr FitPrior sibling_prior{0.005F, 0.005F, 0.8F, 1.5F};  // another crystal of a cell just measured
constexpr FitPrior tracking_prior{0.002F, 0.003F, 0.005F, 0.5F};

/// Empty if the lattice collapses or keeps too few spots to be determined. Without an earlier fit's
/// `spread` it starts wide, to take in a rough lattice.
std::optional<LatticeFit> fit_lattice(const Mat3& a_matrix, std::span<const ReciprocalSpot> reciprocal_spots,
                                      const FitPrior& prior, const std::optional<Spread>& spread = {});

/// No more than `most` of them, from all over the lattice.
std::vector<IndexedSpot> even_sample(std::span<const IndexedSpot> spots, std::size_t most);

/// Of a lattice point less its spot.
inline Mat3 residual_covariance(const Spread& spread, const ReciprocalSpot& reciprocal_spot) {
  return identity() * spread.position_variance + travel_covariance(reciprocal_spot.travel) +
         crystal_covariance(spread, reciprocal_spot.q, reciprocal_spot.ray);
}

/// The scattering vector, with the fit's shift applied.
inline Vec3 shifted_q(const ReciprocalSpot& reciprocal_spot, PixelPosition shift_px) {
  return reciprocal_spot.q + reciprocal_spot.per_fast_px * shift_px.x +
         reciprocal_spot.per_slow_px * shift_px.y;
}

/// The standard deviation of the cell's volume, over the volume.
double volume_uncertainty(const LatticeFit& fit);

}  // namespace braggd
