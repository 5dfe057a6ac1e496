// The frame with which a rotation has enough data. Merging runs some degrees behind the frames, but what the
// next ones will add follows from the lattice alone.
#pragma once

#include "crystal/merging/sample.hpp"
#include "crystal/merging/solution.hpp"
#include "model/experiment/bitmap.hpp"

namespace braggd {

/// The report's coverage as of the frame of the last dataset with which the targets are met. `sample` says
/// which reflections are counted, and `possible` how many of those there are. With `ahead`, the detector's
/// mask, the next 30 degrees are counted too.
Coverage forecast(const MergeReport& report, std::int64_t possible, const MergeSolution& solution,
                  const ObservationSample& sample, const Targets& targets, const Bitmap* ahead);

}  // namespace braggd
