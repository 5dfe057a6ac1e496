// What a merge is told, and how it refuses.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "model/lattice.hpp"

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

}  // namespace braggd
