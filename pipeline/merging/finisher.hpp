// Takes a final merge to the finished data set: brings it into line with the references, finishes it, and
// makes the first map. A series and `braggd merge` both go this way.
#pragma once

#include <functional>
#include <vector>

#include "pipeline/modes/processor.hpp"

namespace braggd {

struct FinishRequest {
  const Settings& settings;  // every reference has been read
  double detector_edge{};    // angstrom; 0 if it is not known
  MakeStore make_store;
  /// Merges the data afresh, in a reference's cell and space group.
  std::function<MergeOutcome(const Reference&)> merge_like;
};

/// Sets `outcome.reduced.finished`, and returns the warnings. With a reference, the merge itself is put in
/// its space group and indexing, so that all the files agree. If finishing fails, the merge is kept and a
/// warning says so. Does nothing if there is no merge.
std::vector<Advice> finish_outcome(MergeOutcome& outcome, const FinishRequest& request);

}  // namespace braggd
