// A still's crystal as the output files give it: in its final indexing, with its post-refined orientation.
#pragma once

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/serial/crystal_fit.hpp"
#include "support/parallel.hpp"

namespace braggd {

struct StoredStill {
  Still still;
  Placement placement;
  std::vector<Reflection> reflections;  // without the overloads, which have no intensity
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
  const auto visit_block = [&](std::span<const Still> stills) {
    const std::vector<Placement> placements = placed.placements.read(first, std::ssize(stills));
    first += std::ssize(stills);
    visit(map_indices(stills.size(), [&](std::size_t i) {
      const int form = placements[i].form;
      std::vector<Reflection> reflections = placed.run.reflections_of(stills[i]);
      std::erase_if(reflections,
                    [](const Reflection& each) { return each.state == ReflectionState::saturated; });
      return StoredStill{stills[i], placements[i], std::move(reflections),
                         form < 0 ? stills[i].bravais : placed.forms.at(form).bravais};
    }));
  };
  placed.run.stills.for_each_block(visit_block, 0, StillsRun::block_stills);
}

}  // namespace braggd
