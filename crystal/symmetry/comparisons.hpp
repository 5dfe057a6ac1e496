// Pairs up intensities, by a rotation or as neighbours, and measures how far they disagree.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <span>
#include <vector>

#include "crystal/symmetry/disagreement.hpp"
#include "crystal/symmetry/normalise.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {

/// Observations are paired singly and not averaged first, so that a bad one spoils no other, and so that all
/// comparisons have the same noise.
class Comparisons {
 public:
  /// `known` is the symmetry that is taken for granted, besides Friedel's law.
  Comparisons(std::span<const Normalised> intensities, const PointGroup& known);

  /// Between observations of one reflection, which include its Friedel mate's.
  [[nodiscard]] Disagreement of_repeats() const;
  /// Between the reflections that a rotation relates.
  [[nodiscard]] Disagreement under(const Mat3& rotation) const;
  [[nodiscard]] double cc_under(const Mat3& rotation) const;
  /// Between each of `others`, reindexed by the rotation, and the same reflection here.
  [[nodiscard]] Disagreement with(std::span<const Normalised> others, const Mat3& rotation) const;

  /// Pairs of nearby reflections that no rotation of the lattice relates or makes centric. Each intensity is
  /// divided by its expected value.
  [[nodiscard]] std::vector<IntensityPair> neighbours(const PointGroup& lattice) const;

 private:
  /// Where a reflection's observations lie in `sorted_`.
  struct Extent {
    int first{}, count{};
  };

  [[nodiscard]] std::span<const Normalised> observations_of(Miller index) const;
  template <class MakePair>
  [[nodiscard]] std::vector<IntensityPair> pairs_under(const Mat3& rotation, MakePair make_pair) const;
  template <class AddPairs>
  [[nodiscard]] std::vector<IntensityPair> sampled_pairs(std::size_t enough, AddPairs add_pairs) const;

  Orbits orbits_;
  std::vector<Normalised> sorted_;  // by reflection, and then by sweep and frame
  std::vector<Extent> reflections_;
  boost::unordered_flat_map<std::int64_t, Extent> by_key_;
};

}  // namespace braggd
