// A still's crystal as the output files give it: in its final indexing, with its post-refined orientation.
#pragma once

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/serial/crystal_fit.hpp"

namespace braggd {

struct StoredStill {
  Still still;
  Placement placement;
  std::span<const Reflection> reflections;
  Bravais bravais{};

  [[nodiscard]] Miller index_of(const Reflection& reflection) const {
    return reindexed(reflection.index, placement.cb_op);
  }

  /// The first two `offset_terms` of the post-refinement are small rotations of the crystal, about y and
  /// x.
  [[nodiscard]] Mat3 a_matrix() const {
    return rotation({0, 1, 0}, -placement.fit.offset_terms[0]) *
           rotation({1, 0, 0}, placement.fit.offset_terms[1]) *
           a_matrix_in_basis(still.a_matrix, placement.cb_op);
  }
};

/// Calls `visit(std::span<const StoredStill>)` on all the run's crystals, one block at a time.
template <class Visit>
void for_each_stored_still(const PlacedStills& placed, Visit visit) {
  std::int64_t first = 0;
  placed.run.for_each_block([&](std::span<const Still> stills, std::span<const Reflection> reflections) {
    std::vector<StoredStill> stored;
    for (const Placement& placement : placed.placements.read(first, std::ssize(stills))) {
      const Still& still = stills[stored.size()];
      stored.push_back({still, placement, reflections.subspan(still.first_reflection, still.reflections),
                        placement.form < 0 ? still.bravais : placed.forms.at(placement.form).bravais});
    }
    first += std::ssize(stills);
    visit(stored);
  });
}

}  // namespace braggd
