// Finds the crystals in a grid scan's spot counts, or in those of two scans at right angles.
#pragma once

#include "crystal/grid/grid_boxes.hpp"
#include "model/experiment/grid.hpp"

namespace braggd {

struct GridCounts {
  Grid grid;
  std::vector<int> spots;  // the spot count of each box, row by row; -1 if the box was not analysed
  GridBoxes boxes;
};

/// The thresholds that decide which boxes make a crystal.
struct GridRule {
  double min_spots{};  // the fewest spots in a crystal's best box
  double share{};      // the fraction of the best box's count that the crystal's other boxes need
  bool by_quality{};   // the crystals are ranked by their quality, and not by their total counts
};

/// Returns the crystals of one scan, the best first.
std::vector<GridCrystal> crystals_in(const GridCounts& counts, GridRule rule);

/// Returns the crystals in three dimensions. The two scans share their columns, which run along the rotation
/// axis. A voxel's count is the geometric mean of the counts of its two boxes. Returns nullopt if the scans
/// are too large to combine.
std::optional<std::vector<GridCrystal>> crystals_in(const GridCounts& first, const GridCounts& second,
                                                    GridRule rule);

}  // namespace braggd
