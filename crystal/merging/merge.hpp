// From datasets to a space group and merged intensities. A running series, its final files and
// `braggd merge` all go this way.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/backend/scale_fitter.hpp"
#include "model/experiment/bitmap.hpp"
#include "model/results/merge_options.hpp"

namespace braggd {

/// The final merge, of the datasets that agree with each other. The result depends on the datasets alone, and
/// not on timing. `make_store` provides storage for the unmerged observations, which may not fit in memory.
/// Throws NotMerged.
MergedData merge_datasets(std::span<const Dataset> offered, const MergeOptions& options, ScaleFitter& fitter,
                          const MakeStore& make_store);

/// False if both datasets have sweeps, and the cells of their longest sweeps differ too much to be merged.
bool may_be_merged(const Dataset& first, const Dataset& second);

/// Provisional statistics for datasets that are still growing. The statistics come from a bounded sample of
/// the reflections, so an update takes about the same time however many frames there have been.
class LiveMerge {
 public:
  explicit LiveMerge(MergeOptions options);
  LiveMerge(const LiveMerge&) = delete;
  LiveMerge& operator=(const LiveMerge&) = delete;
  ~LiveMerge();

  /// Judging the symmetry takes over half of an update. `if_in_doubt` keeps the last judgement, unless that
  /// had a rival or there are several sweeps.
  enum class Judging { always, if_in_doubt };

  /// The result holds no unmerged observations. If `masked`, the detector's mask, is given, the coverage also
  /// counts the frames that are about to come. Throws NotMerged.
  MergedData update(std::span<const Dataset> offered, const Bitmap* masked, ScaleFitter& fitter,
                    Judging judging);

 private:
  struct State;

  MergeOptions options_;
  std::unique_ptr<State> state_;
  std::vector<MemberReport> members_;  // of the earlier datasets
  std::int64_t judged_count_{};        // their observations at that time
};

}  // namespace braggd
