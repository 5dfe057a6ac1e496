// Finds the frames of a rotation that harm its merged data.
#pragma once

#include <vector>

#include "crystal/symmetry/crystal_symmetry.hpp"
#include "model/results/finished.hpp"

namespace braggd {

struct JudgedFrames {
  std::vector<FrameRange> blocks;  // all the frames, a few degrees at a time
  std::vector<FrameRange> faulty;  // each is as long as its fault lasts
};

/// Several sweeps of a dataset may cover the same frames, and are then judged together.
JudgedFrames judge_frames(const MergedData& data, const CrystalSymmetry& symmetry);

}  // namespace braggd
