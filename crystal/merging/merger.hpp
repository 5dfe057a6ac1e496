// Scales and merges observations by a solution, and keeps count.
#pragma once

#include <functional>
#include <vector>

#include "crystal/merging/collator.hpp"
#include "crystal/merging/solution.hpp"

namespace braggd {

class Merger {
 public:
  Merger(const MergeSolution& solution, const Targets& targets)
      : solution_(solution), collator_(solution.symmetry, targets, noise_cc_of_sweeps) {}

  /// The unique reflection of a pooled observation, in the merged indices.
  [[nodiscard]] Miller unique_index(const Observation& observation) const {
    return collator_.unique_index(observation.index);
  }

  /// Takes all pooled observations of some reflections, which follow those before in the order of
  /// `unique_index`. Returns those that were merged, in that order, and the systematic absences.
  std::vector<Observation> merge(std::span<const Observation> observations);

  /// Only reflections whose pooled index passes `was_sought` count as possible. Throws NotMerged.
  MergedData finish(const std::function<bool(Miller)>& was_sought) &&;

 private:
  void merge_reflection(Miller index, std::vector<Equivalent>& equivalents);
  [[nodiscard]] std::vector<ScaledSweep> scaled_sweeps() const;

  const MergeSolution& solution_;
  Collator collator_;
  std::int64_t rejected_{};
};

}  // namespace braggd
