// From runs of stills to merged intensities, in memory that does not grow with them: a solution from a sample
// of the crystals, and then one pass over all.
#pragma once

#include "model/backend/scale_fitter.hpp"
#include "model/results/merge_options.hpp"

namespace braggd {

/// False if both have crystals, and `later` shows none of the form that is commonest in `earlier`.
bool may_be_merged(const StillsRun& earlier, const StillsRun& later);

class StillsMerge {
 public:
  enum class Effort { sort_only, live, final };

  /// Sorts the crystals into forms, and unless told to `sort_only` solves the commonest.
  StillsMerge(std::span<const StillsRun> runs, const MergeOptions& options, Effort effort,
              ScaleFitter& fitter);
  StillsMerge(const StillsMerge&) = delete;
  StillsMerge& operator=(const StillsMerge&) = delete;
  ~StillsMerge();

  /// Takes a run's crystals from `first` on, and appends where each belongs to `placements`, if that is
  /// given.
  void add(const StillsRun& run, std::int64_t first, ScaleFitter& fitter, Stored<Placement>* placements);

  /// With the crystals that were added.
  [[nodiscard]] std::vector<CrystalForm> forms() const;
  /// Throws NotMerged.
  [[nodiscard]] MergedData merged() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace braggd
