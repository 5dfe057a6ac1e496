// Gathers merged reflections, from sweeps or from stills, into the data and their report.
#pragma once

#include "crystal/merging/statistics.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/choices.hpp"

namespace braggd {

/// Puts unique reflections in the space group's setting, gives them free-R flags, and compiles statistics.
class Collator {
 public:
  /// `symmetry` must outlive the collator. `noise_cc` is the half-set correlation that noise alone can reach.
  Collator(const FoundSymmetry& symmetry, const Targets& targets, double noise_cc);

  /// Takes an index on the reduced axes to the asymmetric unit of the space group's setting.
  [[nodiscard]] Miller unique_index(Miller index) const;
  /// The Friedel sign that `orbits`, which works on the reduced axes, gives to the I(+) mate of `unique`.
  [[nodiscard]] int sign_of_plus_mate(Miller unique, const Orbits& orbits) const {
    return orbits.of(reindexed(unique, to_reduced_)).friedel_sign;
  }

  /// Call in order of index. Systematic absences are dropped, and a centric reflection's I(+) and I(-) are
  /// both set to its mean.
  void add(MergedReflection reflection, Agreement agreement);

  [[nodiscard]] bool is_empty() const { return table_.empty(); }

  /// Completeness counts only the reflections whose index on the reduced axes passes `was_sought`, so that a
  /// random sample of the reflections does not look incomplete. Throws NotMerged.
  MergedData finish(const std::function<bool(Miller)>& was_sought) &&;

 private:
  [[nodiscard]] std::vector<float> possible_reflections(const std::function<bool(Miller)>& was_sought) const;
  [[nodiscard]] Coverage coverage(bool as_if_twinned) const;

  const FoundSymmetry& symmetry_;
  Targets targets_;
  double noise_cc_;
  const GroupSetting& setting_;
  gemmi::ReciprocalAsu asu_;
  Mat3 axes_, a_matrix_;  // of the merged indices
  Mat3 to_reduced_;       // cb_op from the merged indices to the reduced cell
  Mat3 to_lattice_;       // cb_op from the merged indices to the lattice's conventional cell
  Orbits lattice_orbits_;
  StatisticsTable table_;
  std::vector<MergedReflection> reflections_;
  std::vector<Observation> for_diagnosis_;  // the means on the reduced axes, with the systematic absences
};

}  // namespace braggd
