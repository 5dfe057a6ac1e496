#include "crystal/finishing/free_set.hpp"

#include <algorithm>
#include <numeric>

#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/choices.hpp"
#include "crystal/symmetry/conventional_cell.hpp"
#include "support/random_bits.hpp"

namespace braggd {

FreeSet::FreeSet(std::span<const ReferenceReflection> known, Source source, const CrystalSymmetry& symmetry)
    : symmetry_(symmetry) {
  const Mat3 reduced_axes = symmetry.reduced_axes();
  PointGroup lattice = lattice_to_try(reduced_axes, {});
  const Mat3 conventional = conventional_setting(reduced_axes, lattice).cb_op;
  for (Mat3& rotation : lattice) rotation = nearest_whole(in_terms_of(conventional, rotation * conventional));
  lattice_orbits_ = Orbits(lattice);
  to_lattice_ = rounded_cb_op(in_terms_of(symmetry.axes(), reduced_axes * conventional));

  for (const ReferenceReflection& each : known) {
    if (!each.free_flag) continue;
    // If a reference has lower symmetry than the data, a reflection is free if any of its equivalents is.
    int& flag = by_reflection_.try_emplace(symmetry.orbit_of(each.index).key, *each.free_flag).first->second;
    if (*each.free_flag == 0) flag = 0;
    by_lattice_.try_emplace(lattice_key(each.index), *each.free_flag);
    urn_.push_back(*each.free_flag);
  }
  std::ranges::sort(urn_);
  if (source == Source::reference && !urn_.empty()) return;
  constexpr int merge_sets = 20;  // as in merged.mtz, where each flag marks 5 % of the reflections
  urn_.resize(merge_sets);
  std::iota(urn_.begin(), urn_.end(), 0);
}

std::int64_t FreeSet::lattice_key(Miller index) const {
  return lattice_orbits_.of(reindexed(index, to_lattice_)).key;
}

int FreeSet::flag_of(Miller index) const {
  if (const auto own = by_reflection_.find(symmetry_.orbit_of(index).key); own != by_reflection_.end())
    return own->second;
  const std::int64_t key = lattice_key(index);
  const auto mate = by_lattice_.find(key);
  return mate != by_lattice_.end() ? mate->second : urn_[random_bits(0, key) % urn_.size()];
}

}  // namespace braggd
