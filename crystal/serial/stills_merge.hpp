// Merges serial runs in memory that does not grow with the number of crystals. The symmetry and a reference
// are found from a sample of the crystals, and one pass over all the crystals then merges them.
#pragma once

#include "model/backend/scale_fitter.hpp"
#include "model/results/merge_options.hpp"

namespace braggd {

/// False if both runs have crystals, and none of the first crystals of `later` has the form (the cell) that
/// is commonest among the first crystals of `earlier`.
bool may_be_merged(const StillsRun& earlier, const StillsRun& later);

/// Which of the runs agree with each other. Throws NotMerged.
std::vector<MemberReport> choose_runs(std::span<const StillsRun> runs, const MergeOptions& options,
                                      ScaleFitter& fitter);

class StillsMerge {
 public:
  enum class Effort { sort_only, live, final };

  /// Sorts the crystals into forms, which are clusters of like cells. Unless the effort is `sort_only`, also
  /// finds the symmetry and reference intensities for the commonest form, the only one that is merged. No
  /// crystal is merged until `add` is called.
  StillsMerge(std::span<const StillsRun> runs, const MergeOptions& options, Effort effort,
              ScaleFitter& fitter);
  StillsMerge(const StillsMerge&) = delete;
  StillsMerge& operator=(const StillsMerge&) = delete;
  ~StillsMerge();

  /// Merges the crystals of run `number`, from crystal `first` on. If `placements` is not null, each
  /// crystal's form, final indexing and fit are appended to it.
  void add(const StillsRun& run, int number, std::int64_t first, ScaleFitter& fitter,
           Stored<Placement>* placements);

  /// The forms, commonest first. Their counts are of the crystals that were passed to `add`.
  [[nodiscard]] std::vector<CrystalForm> forms() const;
  /// Throws NotMerged.
  [[nodiscard]] MergedData merged() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace braggd
