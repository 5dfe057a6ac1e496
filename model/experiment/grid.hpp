// A raster of stills across a sample, and the crystals that it shows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/experiment/lattice.hpp"

namespace braggd {

struct Grid {
  int columns{}, rows{};
  bool snake{}, vertical{};  // alternate lines run backwards; the lines are columns and not rows
  std::vector<double> step_um, origin_um;  // each is empty, or has two or three coordinates
  std::optional<double> omega_deg;
  std::optional<std::string> pair_with;  // an earlier grid scan of the same sample, at another angle

  [[nodiscard]] std::int64_t boxes() const { return std::int64_t{columns} * rows; }

  /// The box of the grid's frame number `frame`, which counts from 0. Boxes are numbered row * columns +
  /// column.
  [[nodiscard]] std::int64_t box_of(std::int64_t frame) const {
    const int line_length = vertical ? rows : columns;
    const std::int64_t line = frame / line_length;
    const std::int64_t in_line =
        snake && line % 2 == 1 ? line_length - 1 - frame % line_length : frame % line_length;
    return vertical ? in_line * columns + line : line * columns + in_line;
  }
};

/// The grids of one series. Its frames fill the first grid, then the next.
using Grids = std::vector<Grid>;

/// A crystal that a grid scan found. Coordinates are in boxes: the column and the row, and for a pair of
/// grids also the row in the second grid.
struct GridCrystal {
  std::vector<double> centre_of_mass;  // the first box's centre is 0.5
  std::vector<int> max_voxel;
  std::vector<int> lowest, beyond;    // its bounding box, from `lowest` up to but not including `beyond`
  double max_count{}, total_count{};  // spot counts: in its best voxel, and summed over its voxels
  std::int64_t voxels{};
  std::vector<double> centre_um;     // empty without a step and an origin
  std::vector<double> size_um;       // of its bounding box; empty without a step
  std::optional<double> resolution;  // angstrom, of its best boxes
  std::optional<Lattice> lattice;    // of its best box that was indexed
  std::optional<bool> is_single;     // empty if none of its boxes was indexed
};

}  // namespace braggd
