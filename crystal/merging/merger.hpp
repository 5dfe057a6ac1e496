// Scales and merges measurements by a solution, and keeps count.
#pragma once

#include <functional>
#include <vector>

#include "crystal/merging/solution.hpp"
#include "crystal/merging/statistics.hpp"

namespace braggd {

class Merger {
 public:
  explicit Merger(const MergeSolution& solution);

  /// The unique reflection of a pooled measurement, in the merged indices.
  [[nodiscard]] Miller unique_index(const Measurement& measurement) const;

  /// Takes all pooled measurements of some reflections, which follow those before in the order of
  /// `unique_index`. Returns those that were merged, in that order, and the systematic absences.
  std::vector<Measurement> merge(std::span<const Measurement> measurements);

  /// Only reflections whose pooled index passes `was_sought` count as possible. Throws NotMerged.
  MergedData finish(const std::function<bool(Miller)>& was_sought) &&;

 private:
  void merge_reflection(Miller index, std::vector<Equivalent>& equivalents);
  [[nodiscard]] std::vector<float> possible_reflections(const std::function<bool(Miller)>& was_sought) const;
  [[nodiscard]] std::vector<ScaledSweep> scaled_sweeps() const;
  [[nodiscard]] int free_flag(Miller index) const;

  const MergeSolution& solution_;
  const GroupSetting& setting_;
  gemmi::ReciprocalAsu asu_;
  Mat3 axes_, a_matrix_;  // of the merged indices
  Mat3 to_lattice_;       // the axes of the lattice's own conventional cell, in terms of those
  Orbits lattice_orbits_;
  StatisticsTable table_;
  MergedData data_;
};

}  // namespace braggd
