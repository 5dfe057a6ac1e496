// What the boxes of a grid scan show besides their spot counts, and what that says of a crystal.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "model/experiment/grid.hpp"
#include "model/results/frame_result.hpp"

namespace braggd {

struct GridBox {
  int spots{};
  double resolution{};             // angstrom
  std::optional<Lattice> lattice;  // the strongest
  bool is_single{};                // that lattice explains most of the spots, and no other rivals it
};

/// The boxes that diffract, by their numbers.
using GridBoxes = std::map<std::int64_t, GridBox>;

/// Empty if the frame shows no crystal.
std::optional<GridBox> grid_box_of(const FrameResult& frame);

/// A domain is a patch of boxes that each show one lattice, in the same orientation. Returns each box's
/// domain, counted from 1, or 0 if it is in none.
std::vector<int> domains_in(const Grid& grid, const GridBoxes& boxes);

/// Adds what one view's boxes show of a crystal. Of two views, the better resolution counts, and both must be
/// single.
void describe_from_boxes(const std::set<std::int64_t>& numbers, const GridBoxes& boxes, GridCrystal& crystal);

/// Higher is better: the crystal's 1/d, lowered if it is a cluster or was not indexed.
double quality_of(const GridCrystal& crystal);

}  // namespace braggd
