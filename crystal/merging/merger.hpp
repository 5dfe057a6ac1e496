// Applies a MergeSolution to observations: scales them, rejects outliers and merges them.
#pragma once

#include <functional>
#include <vector>

#include "crystal/merging/collator.hpp"
#include "crystal/merging/equivalents.hpp"
#include "crystal/merging/solution.hpp"
#include "crystal/merging/wavelengths.hpp"
#include "crystal/merging/wilson_test.hpp"
#include "crystal/symmetry/by_orbit.hpp"

namespace braggd {

class Merger {
 public:
  Merger(const MergeSolution& solution, const Targets& targets);

  /// Also merges each wavelength by itself, if there are several. Call it before `merge`.
  void keep_wavelengths_apart();

  /// The index, in the merged data's asymmetric unit, of a pooled observation: one that the Pool has
  /// reindexed on the sweeps' common reduced cell.
  [[nodiscard]] Miller unique_index(const Observation& observation) const {
    return collator_.unique_index(observation.index);
  }

  /// Takes every pooled observation of some unique reflections. Successive calls must be in order of
  /// `unique_index`. Returns the scaled observations in that order, without outliers but with systematic
  /// absences.
  std::vector<Observation> merge(std::span<const Observation> observations);

  /// Completeness counts only the reflections whose pooled index passes `was_sought`. Throws NotMerged.
  MergedData finish(const std::function<bool(Miller)>& was_sought) &&;

 private:
  struct MergedUnique {
    MergedReflection reflection;
    Agreement agreement;
    std::vector<Equivalent> equivalents;  // scaled, and without outliers
  };

  static MergedUnique merged_from(Miller index, std::vector<Equivalent> equivalents);
  [[nodiscard]] MergedUnique merge_reflection(Miller index, std::span<const OrbitEntry> members,
                                              std::span<const Observation> observations,
                                              const Orbits& orbits) const;
  void take(const MergedUnique& unique);
  void add_to_frames(std::span<const Equivalent> equivalents, float mean);
  [[nodiscard]] std::vector<ScaledSweep> scaled_sweeps() const;

  const MergeSolution& solution_;
  Targets targets_;
  Collator collator_;
  WavelengthSets wavelengths_{{}, 0};
  std::vector<Collator> by_wavelength_;
  WilsonTest wilson_;
  std::vector<std::vector<FrameScale>> scales_;  // by member and frame
  std::int64_t rejected_{};
};

}  // namespace braggd
