// Spots of one or many frames, with the experiment that they were recorded in.
#pragma once

#include <vector>

#include "model/experiment/geometry.hpp"

namespace braggd {

/// A spot's centroid and intensity, which are all that indexing needs.
struct SpotCentroid {
  PixelPosition centre;
  double frame{};  // 3.5 is the middle of frame 3
  float intensity{};
};

/// One frame's spots, sorted by y.
using FrameSpots = std::vector<SpotCentroid>;

struct SpotList {
  Experiment experiment;
  std::vector<SpotCentroid> spots;
};

}  // namespace braggd
