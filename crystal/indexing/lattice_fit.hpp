// Refines a lattice against spots, of which an unknown fraction belongs to the lattice.
//
// Each spot is either a draw from the Gaussian around its nearest lattice point (crystal/lattice/spread.hpp),
// or a stray that is equally likely anywhere. Expectation-maximisation fits the lattice, the Gaussian and the
// fraction together. This one model rejects outliers, gives the lattice's uncertainty, and says how much
// better than chance the lattice is. The equations are in docs/methods-indexing.md, under "Refinement".
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "crystal/indexing/reciprocal_spot.hpp"
#include "crystal/lattice/spread.hpp"
#include "model/backend/lattice_search.hpp"

namespace braggd {

struct IndexedSpot {
  int reciprocal_spot{};  // its position in the list of spots that was fitted
  Miller index;
};

struct LatticeFit {
  Mat3 a_matrix;           // primitive a*, b*, c*
  PixelPosition shift_px;  // what must be added to the spots' positions: an error of the beam centre
  Spread spread;           // the variances of the Gaussian around each lattice point
  std::array<double, 81> covariance{};  // of `a_matrix`, by columns
  double evidence{};                    // the log odds of the lattice against chance, less the Occam penalty
  std::vector<IndexedSpot> indexed;     // at most one spot for each Miller index
};

/// How far a lattice is expected to lie from where its fit starts, as standard deviations.
struct FitPrior {
  float strain{};    // relative change of the cell's shape
  float scale{};     // relative change of all its edges together
  float turn_rad{};  // change of orientation
  float shift_px{};  // change of the beam centre
  bool operator==(const FitPrior&) const = default;
};

/// The prior's `shift_px` once the geometry has been refined. It all but fixes the beam centre.
constexpr float refined_shift_px = 0.05F;

// The priors are empirical. A tighter prior needs fewer spots to prove a lattice, but resists a real change.

/// No cell is known, so the cell and the orientation are all but free.
constexpr FitPrior any_lattice{.strain = 0.8F, .scale = 0.5F, .turn_rad = 0.8F, .shift_px = 2};
/// A known cell in any orientation. The scale is looser than the shape, to absorb a wrong detector distance.
constexpr FitPrior given_cell_prior{.strain = 0.008F, .scale = 0.015F, .turn_rad = 0.8F, .shift_px = 2};
/// Another crystal, in any orientation, of a cell that has just been measured in the same geometry.
constexpr FitPrior sibling_prior{.strain = 0.005F, .scale = 0.005F, .turn_rad = 0.8F, .shift_px = 1.5F};
/// The same crystal on later frames, where it can only have drifted a little.
constexpr FitPrior tracking_prior{.strain = 0.002F, .scale = 0.003F, .turn_rad = 0.005F, .shift_px = 0.5F};

/// The spots must be sorted by resolution, lowest first. Empty if the lattice collapses, or keeps too few
/// spots to be determined. Without the `spread` of an earlier fit, the Gaussian starts wide, so that a rough
/// lattice still captures its spots. Without a `back_end`, the calling thread does the work.
std::optional<LatticeFit> fit_lattice(const Mat3& a_matrix, std::span<const ReciprocalSpot> reciprocal_spots,
                                      const FitPrior& prior, const std::optional<Spread>& spread = {},
                                      LatticeSearch* back_end = nullptr);

/// `LatticeSearch::fit_mixture`, on the calling thread.
MixtureFit fit_mixture_on_cpu(std::span<const ReciprocalSpot> spots, const MixtureProblem& problem);

/// Returns up to `most` of the spots, at even steps through the list.
std::vector<IndexedSpot> even_sample(std::span<const IndexedSpot> spots, std::size_t most);

/// The standard deviation of the cell's volume, over the volume.
double volume_uncertainty(const LatticeFit& fit);

}  // namespace braggd
