// Extends known free flags to every reflection.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "crystal/symmetry/crystal_symmetry.hpp"
#include "model/experiment/reference.hpp"

namespace braggd {

/// A reflection keeps its known flag, or else takes that of a reflection that the lattice's symmetry relates
/// to it, so that a twin's mates share a flag. Any other flag depends on the index alone.
class FreeSet {
 public:
  /// Where the known flags are from. Further flags follow the same rule as a merge's, or the same
  /// proportions as a reference's.
  enum class Source { merge, reference };

  /// The indices must be on the axes of `symmetry`, which must outlive this.
  FreeSet(std::span<const ReferenceReflection> known, Source source, const CrystalSymmetry& symmetry);

  [[nodiscard]] int flag_of(Miller index) const;

 private:
  [[nodiscard]] std::int64_t lattice_key(Miller index) const;

  const CrystalSymmetry& symmetry_;
  Mat3 to_lattice_;  // cb_op to the lattice's conventional cell
  Orbits lattice_orbits_{{identity()}};
  std::unordered_map<std::int64_t, int> by_reflection_, by_lattice_;
  std::vector<int> urn_;  // the flags that further reflections draw from
};

}  // namespace braggd
