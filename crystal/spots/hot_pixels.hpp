// Finds hot pixels. A hot pixel is bright on nearly every frame, while the pixels around it show only
// background. A real spot can also stay in one place, during a grid scan or near the rotation axis, but it
// spills into the pixels around it or lies on a predicted reflection.
#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "model/results/frame_result.hpp"

namespace braggd {

/// The specks (spots of one or two pixels) that do not lie on a predicted reflection of any of their frame's
/// crystals. `specks` must be sorted by y.
std::vector<Spot> unexplained_specks(std::vector<Spot> specks, std::span<const IndexedCrystal> crystals);

class HotPixelFinder {
 public:
  /// Takes the unexplained specks of one frame. Call it for every analysed frame, even if there are none.
  void add(std::span<const Spot> specks);

  /// Returns the x and y of each hot pixel, and starts counting afresh. If too few frames have been added, it
  /// returns nothing and keeps its counts.
  std::vector<std::pair<int, int>> take_hot_pixels();

 private:
  /// Sums over the frames on which one pixel was a speck.
  struct Record {
    int frames{}, saturated{};
    double counts{}, halo{}, background{};
  };

  std::map<std::pair<int, int>, Record> records_;
  int frames_{};
};

}  // namespace braggd
