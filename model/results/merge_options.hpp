// What a merge is told, and how it refuses.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "model/experiment/lattice.hpp"

namespace braggd {

/// The data cannot be merged. The text completes "The data were not merged, since".
struct NotMerged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The same, where the cause is that the intensities are no more than noise.
struct NoSignal : NotMerged {
  using NotMerged::NotMerged;
};

struct BatchRange {
  std::int64_t first{}, last{};
};

/// What counts as enough data.
struct Targets {
  double resolution{};  // angstrom; 0: as far as the data go, but no further than `edge_resolution`
  double edge_resolution{};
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
  std::size_t most_in_memory = 1000000;  // observations; more are sorted through a store
  Targets targets;
};

}  // namespace braggd
