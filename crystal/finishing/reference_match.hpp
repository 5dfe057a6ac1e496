// Finds the indexing in which merged data agree with a reference.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/experiment/reference.hpp"
#include "model/results/merged.hpp"

namespace braggd {

struct ReferenceMatch {
  Mat3 cb_op;                // from the data's axes to the reference's
  std::optional<double> cc;  // of normalised amplitudes; empty if the reference has too few to compare
  std::int64_t reflections{};
  bool has_same_rotations{};
  bool has_same_symmetry{};  // the systematic absences are the same too

  /// Whether the amplitudes correlate too little for the reference to be of this crystal.
  [[nodiscard]] bool is_unrelated() const;
};

/// A reference's own reflections, or a model's calculated intensities at low resolution.
std::vector<ReferenceReflection> reflections_to_match(const Reference& reference);

/// Tries every change of basis that makes the cells alike. The best has the highest correlation; without
/// intensities, it keeps the symmetry and comes nearest to the cell. Empty if the lattices differ.
std::optional<ReferenceMatch> match_reference(const MergedData& data, const Reference& reference,
                                              const std::vector<ReferenceReflection>& reflections);

/// The other ways to index the data in their own space group, as operators such as "k,h,-l".
std::vector<std::string> other_indexings(const MergeReport& report);

}  // namespace braggd
