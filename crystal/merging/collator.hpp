// Gathers merged reflections, from sweeps or from stills, into the data and their report.
#pragma once

#include "crystal/merging/statistics.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/choices.hpp"

namespace braggd {

class Collator {
 public:
  /// The symmetry must outlive it.
  Collator(const FoundSymmetry& symmetry, const Targets& targets, double noise_cc);

  /// From the reduced axes to the merged indices' asymmetric unit.
  [[nodiscard]] Miller unique_index(Miller index) const;
  /// The hand that `Orbits` gives a unique reflection's plus mate.
  [[nodiscard]] int sign_of_plus_mate(Miller unique, const Orbits& orbits) const {
    return orbits.of(reindexed(unique, to_reduced_)).friedel_sign;
  }

  /// In the order of their indices. Systematic absences are left out, and centric reflections have no mates.
  void add(MergedReflection reflection, Agreement agreement);

  /// Only reflections whose index on the reduced axes passes `was_sought` count as possible. Throws
  /// NotMerged.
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
  Mat3 to_reduced_;       // the reduced axes, in terms of those
  Mat3 to_lattice_;       // and the axes of the lattice's own conventional cell
  Orbits lattice_orbits_;
  StatisticsTable table_;
  std::vector<MergedReflection> reflections_;
};

}  // namespace braggd
