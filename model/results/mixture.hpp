// What is needed to refine a lattice against spots, and what comes back. crystal/indexing/lattice_fit.hpp
// describes the mixture that is fitted.
#pragma once

#include <array>
#include <vector>

#include "model/results/reflection.hpp"

namespace braggd {

/// A spot as indexing and refinement see it. All the vectors are rotated back to rotation angle 0.
struct ReciprocalSpot {
  Vec3 q;                         // the scattering vector, in 1/angstrom
  Vec3 ray;                       // unit vector of the diffracted beam: the Ewald sphere's normal
  Vec3 travel;                    // how far the rotation moves q during one frame; 0 for a still
  Vec3 per_fast_px, per_slow_px;  // how q changes if the detector moves by a pixel along its edges
  int spot{};                     // its place in the caller's list
  Vec3 per_x_px = per_fast_px, per_y_px = per_slow_px;  // the same, if the spot moves on its own panel
  int panel = -1;                                       // its number; -1 on a detector of one flat panel
};

/// The nine elements of the A matrix by columns, and then the two of the beam centre's shift.
constexpr int lattice_parameters = 11;
using LatticeVector = std::array<double, lattice_parameters>;
using LatticeMatrix = std::array<LatticeVector, lattice_parameters>;

struct MixtureModel {
  Mat3 a_matrix;                  // primitive a*, b*, c*
  PixelPosition shift_px;         // what must be added to the spots' positions: an error of the beam centre
  Spread spread;                  // the variances of the Gaussian around each lattice point
  float lattice_fraction = 0.5F;  // the fraction of the spots that belong to the lattice
};

struct MixtureProblem {
  MixtureModel start;
  LatticeMatrix prior;  // the inverse covariance of the parameters' change
  float least_position_variance{};
};

struct alignas(16) MixtureSolution {  // a GPU copies it in words of that size
  MixtureModel model;
  LatticeVector moved{};   // the parameters' total change since the start
  LatticeMatrix normal{};  // the last step's normal matrix with the prior, in its lower triangle
  bool failed{};           // the lattice collapsed, or kept too few spots to be determined
};

struct SpotMatch {
  Vec3 index;  // of the nearest lattice point
  /// The spot's density under that point's Gaussian, over that of a stray, which is uniform over the
  /// reciprocal cell.
  float odds{};
};

struct MixtureFit {
  MixtureSolution solution;
  std::vector<SpotMatch> matches;  // one for each spot, from before the last step
};

}  // namespace braggd
