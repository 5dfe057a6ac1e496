#include "crystal/symmetry/twinning.hpp"

#include <algorithm>

namespace braggd {

std::vector<PointGroup> groups_of_a_twin(const FoundSymmetry& symmetry, const std::optional<Twinning>& test) {
  // Only a nearly perfect twin's law agrees well enough to pass for symmetry. Without the law, the fraction
  // of such a twin is easily underestimated, down to this.
  constexpr double nearly_perfect_fraction = 0.25;
  if (!symmetry.chosen_from_intensities || (test && (test->ruled_out || !test->law.empty()))) return {};
  // If the lattice's point group is larger than the one found, one of its other rotations explains a partial
  // twin, which is then already merged in its true point group.
  const bool is_holohedral = symmetry.rotations.size() == symmetry.lattice.size();
  const bool suspected = test && test->suspected;
  if (suspected && !is_holohedral && test->fraction < nearly_perfect_fraction) return {};
  // A twin is merohedral if its own point group already requires the same holohedry of its lattice.
  const std::size_t demanded = required_holohedry(symmetry.rotations, symmetry.lattice).size();
  std::vector<PointGroup> index_two_subgroups = subgroups(symmetry.rotations);
  std::erase_if(index_two_subgroups,
                [&](const PointGroup& each) { return 2 * each.size() != symmetry.rotations.size(); });
  std::vector<PointGroup> merohedral = index_two_subgroups;
  std::erase_if(merohedral, [&](const PointGroup& each) {
    return required_holohedry(each, symmetry.lattice).size() != demanded;
  });
  // A pseudo-merohedral twin needs a cell with extra symmetry by accident, which is too rare to assume unless
  // the L test suspects twinning.
  return merohedral.empty() && suspected && is_holohedral ? index_two_subgroups : merohedral;
}

}  // namespace braggd
