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

/// Its result depends on the datasets alone. Throws NotMerged.
MergedData merge_datasets(std::span<const Dataset> datasets, const MergeOptions& options, ScaleFitter& fitter,
                          const MakeStore& make_store);

/// False if both have sweeps, and the cells of their longest ones differ too much to be merged.
bool may_be_merged(const Dataset& first, const Dataset& second);

/// Provisional figures for datasets that grow. They are from a sample of the reflections, so each update
/// takes about as long however many frames there have been.
class LiveMerge {
 public:
  explicit LiveMerge(MergeOptions options);
  LiveMerge(const LiveMerge&) = delete;
  LiveMerge& operator=(const LiveMerge&) = delete;
  ~LiveMerge();

  /// Has no observations. With the detector's mask, its coverage looks ahead. Throws NotMerged.
  MergedData update(std::span<const Dataset> datasets, const Bitmap* masked, ScaleFitter& fitter);

 private:
  struct State;

  MergeOptions options_;
  std::unique_ptr<State> state_;
};

}  // namespace braggd
