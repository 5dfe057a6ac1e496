// From datasets to a space group and merged intensities. A running series, its final files and
// `braggd merge` all go this way.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/scale_fitter.hpp"

namespace braggd {

/// The data cannot be merged. The text completes "The data were not merged, since".
struct NotMerged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct BatchRange {
  std::int64_t first{}, last{};
};

struct MergeOptions {
  std::optional<std::string> space_group;
  std::optional<Cell> cell;
  std::vector<BatchRange> excluded_batches;
  std::size_t most_in_memory = 1000000;  // measurements; more are sorted through a store
};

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
