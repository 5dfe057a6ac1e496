// The options of a merge, and the exceptions that it throws if the data cannot be merged.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "model/experiment/lattice.hpp"
#include "model/experiment/split.hpp"

namespace braggd {

/// The data cannot be merged. The text completes "The data were not merged, since".
struct NotMerged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The data cannot be merged because the intensities are no more than noise.
struct NoSignal : NotMerged {
  using NotMerged::NotMerged;
};

struct BatchRange {
  std::int64_t first{}, last{};
};

/// What counts as enough data.
struct Targets {
  double resolution{};       // angstrom; 0: as far as the data go, but no further than `edge_resolution`
  double edge_resolution{};  // angstrom, at the detector's edge
  double completeness = 1, multiplicity{};
  bool anomalous{};

  [[nodiscard]] bool are_met(double found_completeness, double found_multiplicity) const {
    return found_completeness >= completeness && found_multiplicity >= multiplicity;
  }
};

struct MergeOptions {
  std::optional<std::string> space_group;
  std::optional<Cell> cell;
  std::vector<BatchRange> excluded_batches;
  /// Observations; any more are sorted through a Store, to bound memory.
  std::size_t most_in_memory = 1000000;
  Targets targets;
  bool keep_all{};             // no member is left out for its intensities
  std::optional<int> cluster;  // the cluster of members to merge, in place of the largest
  std::shared_ptr<const Split> split;
};

}  // namespace braggd
