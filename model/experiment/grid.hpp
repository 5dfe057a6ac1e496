// A raster of stills across a sample, and the crystals that it shows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace braggd {

struct Grid {
  int columns{}, rows{};
  bool snake{}, vertical{};
  std::vector<double> step_um, origin_um;  // each is empty, or has two or three coordinates
  std::optional<double> omega_deg;
  std::optional<std::string> pair_with;  // an earlier series

  [[nodiscard]] std::int64_t boxes() const { return std::int64_t{columns} * rows; }

  /// Row times `columns`, plus column, for its frames counted from 0.
  [[nodiscard]] std::int64_t box_of(std::int64_t frame) const {
    const int along = vertical ? rows : columns;
    const std::int64_t line = frame / along;
    const std::int64_t place = snake && line % 2 == 1 ? along - 1 - frame % along : frame % along;
    return vertical ? place * columns + line : line * columns + place;
  }
};

/// They are filled in frame order.
using Grids = std::vector<Grid>;

/// Coordinates are in boxes: column and row, and for a pair of grids also the second one's row.
struct GridCrystal {
  std::vector<double> centre_of_mass;  // the first box's centre is 0.5
  std::vector<int> max_voxel;
  std::vector<int> lowest, beyond;  // the corners of its bounding box
  double max_count{}, total_count{};
  std::int64_t voxels{};
  std::vector<double> centre_um;  // empty without a step and an origin
};

}  // namespace braggd
