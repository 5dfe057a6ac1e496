// Stills' partial intensities, summed by unique reflection, and the reference that they are held against.
// Its size goes with the number of reflections, and not of crystals.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "crystal/merging/collator.hpp"
#include "crystal/scaling/consensus.hpp"
#include "crystal/serial/crystal_fit.hpp"

namespace braggd {

/// A still's reflections, corrected for polarisation and the sensor.
struct Partials {
  Mat3 a_matrix;  // of the indices
  std::vector<Miller> indices;
  std::vector<PartialObservation> observations;

  /// Reindexes it by one of the lattice's rotations.
  void turn(const Mat3& rotation);
};

class RunningMerge {
 public:
  explicit RunningMerge(const PointGroup& group) : orbits_(group) {}

  /// Fills in each observation's reference.
  void look_up(Partials& crystal) const;
  /// How well a crystal that is turned by `rotation` correlates with the reference, both normalised.
  [[nodiscard]] float correlation(const Partials& crystal, const Mat3& rotation, const CrystalFit& fit) const;
  /// The reference's mean at a resolution; 0 if it has none there.
  [[nodiscard]] float mean_at(Vec3 q) const;

  /// `half` is 0 or 1. Observations far from their references count for less.
  void add(const Partials& crystal, const CrystalFit& fit, int half);
  /// Makes what has been added the reference.
  void take_as_reference();
  /// Makes the reference what a crystal with this scale and B factor would give.
  void rescale(float log_scale, float b_factor);
  void clear_sums();

  /// Throws NotMerged.
  [[nodiscard]] MergedData collate(const FoundSymmetry& symmetry, const Targets& targets) const;

 private:
  struct Sums {
    std::array<std::array<WeightedSum, 2>, 2> halves{};  // by hand, and half
    std::array<double, 2> squares{};                     // by hand
    std::array<std::int64_t, 2> observations{};
    double deviations{}, factors{};

    /// Of one hand, or with -1 of both.
    [[nodiscard]] Intensity mean(int friedel_sign) const;
    [[nodiscard]] Agreement agreement(int plus) const;
  };
  struct Unique {
    Miller index;
    float inverse_d{};
    Sums sums;
  };

  [[nodiscard]] Intensity reference_of(Miller index) const;

  Orbits orbits_;
  boost::unordered_flat_map<std::int64_t, int> places_;  // in `uniques_`, by orbit
  std::vector<Unique> uniques_;
  std::vector<Intensity> references_;  // of those; apart, so that they stay in the cache
  std::vector<WeightedSum> shells_;
};

}  // namespace braggd
