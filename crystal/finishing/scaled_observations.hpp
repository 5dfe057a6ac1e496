// Reads a merge's scaled observations back, one unique reflection at a time.
#pragma once

#include <span>
#include <vector>

#include "crystal/merging/equivalents.hpp"
#include "crystal/symmetry/crystal_symmetry.hpp"
#include "model/results/merged.hpp"

namespace braggd {

/// Calls `visit(index, std::vector<Equivalent>&)` in order of index, also for systematic absences. The
/// visitor may change the vector.
template <class Visit>
void for_each_unique(const MergedData& data, const CrystalSymmetry& symmetry, Visit visit) {
  std::vector<Equivalent> equivalents;
  std::int64_t key = 0;
  Miller unique;
  int plus = 0;  // the orbit's Friedel sign of I(+)
  data.observations.for_each_block([&](std::span<const Observation> block) {
    for (const Observation& each : block) {
      const Orbit orbit = symmetry.orbit_of(each.index);
      if (orbit.key != key) {
        if (!equivalents.empty()) visit(unique, equivalents);
        equivalents.clear();
        key = orbit.key;
        unique = symmetry.to_asu(each.index).index;
        plus = symmetry.orbit_of(unique).friedel_sign;
      }
      equivalents.push_back({each, orbit.friedel_sign ^ plus});
    }
  });
  if (!equivalents.empty()) visit(unique, equivalents);
}

}  // namespace braggd
