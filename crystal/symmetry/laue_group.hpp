// Determines the Laue group, by testing which of the lattice's rotations relate equal intensities (after
// Evans 2011, doi:10.1107/S090744491003982X). Each rotation is judged against the others: true ones all
// disagree about equally, and false ones distinctly more.
#pragma once

#include <span>
#include <vector>

#include "crystal/symmetry/disagreement.hpp"
#include "crystal/symmetry/normalise.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {

/// What the intensities say about the lattice's rotations.
struct SymmetryEvidence {
  PointGroup lattice;
  /// One for each rotation, of which a rotation and its inverse fill only the first. The identity's compares
  /// repeats and Friedel mates.
  std::vector<Disagreement> rotations;
  Disagreement neighbours;  // of unrelated reflections; a twin's are more alike
};

SymmetryEvidence gather_evidence(std::span<const Normalised> intensities, const PointGroup& lattice);

/// The disagreement that errors which have not been corrected may add to some true rotations and not to
/// others. All are empirical.
namespace leeway {
constexpr double unscaled = 0.2;
constexpr double scaled_in_a_subgroup = 0.1;  // nothing tied the scales of the other rotations' pairs
constexpr double with_absorption_left = 0.02;
constexpr double fully_scaled = 0.008;
}  // namespace leeway

/// The candidate to merge in, and then the others that the data do not rule out.
std::vector<PointGroup> likeliest_point_groups(const SymmetryEvidence& evidence,
                                               std::span<const PointGroup> candidates, double leeway);

/// Resolves the indexing ambiguity between sweeps. Returns, for each sweep, the rotation of the lattice that
/// makes its indices consistent with the earlier sweeps. `intensities` must be sorted by sweep.
std::vector<Mat3> consistent_indexing(std::span<const Normalised> intensities, const PointGroup& lattice,
                                      int sweeps);

}  // namespace braggd
