// Determines the Laue group, by testing which of the lattice's rotations relate equal intensities (after
// Evans 2011, doi:10.1107/S090744491003982X).
#pragma once

#include <span>
#include <vector>

#include "crystal/symmetry/normalise.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {

/// How far a true rotation's disagreement may exceed the best rotation's, as a sigma. A disagreement is one
/// minus the noise-corrected correlation of the intensities that the rotation relates. Unscaled data need the
/// larger value. The smaller value, for scaled data, is what rejects pseudo-symmetry and partial twins.
constexpr double unscaled_tolerance = 0.1;
constexpr double scaled_tolerance = 0.02;

struct ScoredGroup {
  PointGroup rotations;
  double log_odds{};
};

/// Scores each candidate point group, and returns them with the likeliest first.
std::vector<ScoredGroup> rank_point_groups(std::span<const Normalised> intensities, const PointGroup& lattice,
                                           std::span<const PointGroup> candidates, double tolerance);

/// Resolves the indexing ambiguity between sweeps. Returns, for each sweep, the rotation of the lattice that
/// makes its indices consistent with the earlier sweeps. `intensities` must be sorted by sweep.
std::vector<Mat3> consistent_indexing(std::span<const Normalised> intensities, const PointGroup& lattice,
                                      int sweeps);

}  // namespace braggd
