// Finds the point group of stills and resolves their indexing ambiguity.
//
// A still's lattice does not say which of its rotations are symmetries of the crystal, nor which of the
// alternative indexings the crystal was given. The search starts with all the lattice's rotations. It steps
// down to a subgroup whenever sorting the crystals into that subgroup's alternative indexings makes their
// intensities agree better. Half of the reflections do the sorting and the other half judge it, because any
// sorting improves the agreement of the reflections that it was fitted to.
#pragma once

#include <span>

#include "crystal/symmetry/point_groups.hpp"

namespace braggd {

/// One reflection of one crystal, corrected for partiality and divided by the mean intensity at its
/// resolution.
struct StillObservation {
  Miller index;
  float value{}, weight{};
  bool sorts{};  // false for the half that judges the sorting; set by the search
};

using StillObservations = std::vector<StillObservation>;

struct ResolvedAmbiguity {
  /// The crystals' point group, and then its subgroups that are not ruled out.
  std::vector<PointGroup> likeliest;
  /// For each crystal, the rotation of the lattice that indexes it consistently with the others.
  std::vector<Mat3> reindexings;
};

/// The point group that is found is one of `allowed`.
ResolvedAmbiguity resolve_ambiguity(std::vector<StillObservations> crystals, const PointGroup& lattice,
                                    std::span<const PointGroup> allowed);

}  // namespace braggd
