// From datasets to a space group and merged intensities. A running series, its final files and
// `braggd merge` all go this way.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "crystal/merging/options.hpp"
#include "model/scale_fitter.hpp"

namespace braggd {

/// Its result depends on the datasets alone. Throws NotMerged.
MergedData merge_datasets(std::span<const Dataset> datasets, const MergeOptions& options, ScaleFitter& fitter,
                          const MakeStore& make_store);

/// Provisional figures for datasets that grow. They are from a sample of the reflections, so each update
/// takes about as long however many frames there have been.
class LiveMerge {
 public:
  explicit LiveMerge(MergeOptions options);
  LiveMerge(const LiveMerge&) = delete;
  LiveMerge& operator=(const LiveMerge&) = delete;
  ~LiveMerge();

  /// Has no observations. Throws NotMerged.
  MergedData update(std::span<const Dataset> datasets, ScaleFitter& fitter);

 private:
  struct State;

  MergeOptions options_;
  std::unique_ptr<State> state_;
};

}  // namespace braggd
