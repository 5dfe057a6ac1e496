// A hot pixel is bright on nearly every frame, and its neighbours know nothing of it. A real spot that
// stays put, along a grid scan or near the rotation axis, spills into them or lies on the lattice.
#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "model/results/frame_result.hpp"

namespace braggd {

/// The specks that no crystal of their frame predicts.
std::vector<Spot> unexplained_specks(std::vector<Spot> specks, std::span<const IndexedCrystal> crystals);

class HotPixelFinder {
 public:
  /// Once for each analysed frame.
  void add(std::span<const Spot> specks);

  /// The x and y of the hot pixels in the frames since the last verdict. Nothing, until there are enough
  /// frames.
  std::vector<std::pair<int, int>> take_verdict();

 private:
  struct Record {
    int frames{}, saturated{};
    double counts{}, halo{}, background{};
  };

  std::map<std::pair<int, int>, Record> records_;
  int frames_{};
};

}  // namespace braggd
