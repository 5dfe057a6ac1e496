// A still's lattice does not say which of its rotations the crystal has, nor which way round each crystal
// lies. So the search starts with all of them, and steps down to a subgroup whenever sorting the crystals by
// it makes their intensities agree better. Half the reflections do the sorting and the other half judge it,
// since any sorting improves the agreement of those that it was made for.
#pragma once

#include <span>

#include "crystal/symmetry/point_groups.hpp"

namespace braggd {

/// One reflection of one crystal, scaled up to the whole and divided by the mean at its resolution.
struct StillObservation {
  Miller index;
  float value{}, weight{};
  bool sorts{};  // or else judges; the search sets it
};

using StillObservations = std::vector<StillObservation>;

struct Resolved {
  std::vector<PointGroup>
      likeliest;            // the crystals' rotations, and then subgroups that are not yet ruled out
  std::vector<Mat3> turns;  // for each crystal, the rotation of the lattice that brings it into line
};

/// The answer is one of `allowed`.
Resolved resolve_ambiguity(std::vector<StillObservations> crystals, const PointGroup& lattice,
                           std::span<const PointGroup> allowed);

/// One rotation of `group` for each way of indexing that `subgroup` tells apart. The identity comes first.
std::vector<Mat3> indexing_choices(const PointGroup& group, const PointGroup& subgroup);

}  // namespace braggd
