// The frame with which a rotation has enough data. Merging runs some degrees behind the frames, but what the
// next ones will add follows from the lattice alone.
#pragma once

#include "crystal/merging/sample.hpp"
#include "crystal/merging/solution.hpp"
#include "model/bitmap.hpp"

namespace braggd {

/// `coverage` as of the frame of the last dataset with which the targets are met, or unchanged if they are
/// not. `sample` says which reflections are counted. With `ahead`, the detector's mask, the next 30 degrees
/// are too.
Coverage forecast(Coverage coverage, const MergeSolution& solution, const MeasurementSample& sample,
                  const Targets& targets, const Bitmap* ahead);

}  // namespace braggd
