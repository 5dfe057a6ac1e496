// Which of a lattice's rotations the intensities have (after Evans 2011, doi:10.1107/S090744491003982X).
#pragma once

#include <span>
#include <vector>

#include "crystal/symmetry/normalise.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {

/// How far a true rotation's disagreement may stand above that of the best one, before scaling and after.
constexpr double unscaled_tolerance = 0.1;
constexpr double scaled_tolerance = 0.02;

struct ScoredGroup {
  PointGroup rotations;
  double log_odds{};
};

/// `candidates`, likeliest first.
std::vector<ScoredGroup> rank_point_groups(std::span<const Normalised> intensities, const PointGroup& lattice,
                                           std::span<const PointGroup> candidates, double tolerance);

/// For each sweep, the rotation of the lattice that brings its indices into line with the sweeps before it.
std::vector<Mat3> consistent_indexing(std::span<const Normalised> intensities, const PointGroup& lattice,
                                      int sweeps);

}  // namespace braggd
