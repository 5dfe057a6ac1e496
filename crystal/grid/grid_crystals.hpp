// Finds the crystals in a grid scan's spot counts, or in those of two scans at right angles.
#pragma once

#include "model/experiment/grid.hpp"

namespace braggd {

struct GridCounts {
  Grid grid;
  std::vector<int> spots;  // by box; -1 where it was not analysed
};

struct GridRule {
  double min_spots{};  // in a crystal's best box
  double share{};      // of those, in its others
};

/// Best first.
std::vector<GridCrystal> crystals_in(const GridCounts& counts, GridRule rule);

/// The two share their columns, which run along the rotation axis. A voxel's count is the geometric mean of
/// its two boxes'. Empty if they are too large to be combined.
std::optional<std::vector<GridCrystal>> crystals_in(const GridCounts& first, const GridCounts& second,
                                                    GridRule rule);

}  // namespace braggd
