// Predicts the frame at which a rotation has enough data. Merging runs some degrees behind the detector, but
// the reflections that the next frames will add follow from the lattice alone.
#pragma once

#include "crystal/merging/sample.hpp"
#include "crystal/merging/solution.hpp"
#include "model/experiment/bitmap.hpp"

namespace braggd {

/// The report's coverage, updated to the first frame of the last dataset at which the targets are met. Only
/// the reflections that `sample` draws are counted, and `possible` is the number of such unique reflections.
/// If the detector's `mask` is given, predictions for the next 30 degrees are counted too.
Coverage forecast(const MergeReport& report, std::int64_t possible, const MergeSolution& solution,
                  const ObservationSample& sample, const Targets& targets, const Bitmap* mask);

}  // namespace braggd
