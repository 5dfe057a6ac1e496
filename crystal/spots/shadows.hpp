// Finds the shadows of the beam stop and its holder, from the background of many frames.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "crystal/spots/background_bins.hpp"
#include "model/experiment/geometry.hpp"

namespace braggd {

class ShadowFinder {
 public:
  /// Takes one frame's `background_in_bin` for every bin.
  void add(std::span<const Sample> bins);
  [[nodiscard]] int frames() const { return frames_; }

  /// Adds to `masked` the pixels that have far less background than other pixels at their resolution.
  void mark(const Geometry& geometry, Bitmap& masked) const;

 private:
  std::vector<std::uint32_t> counts_, pixels_;  // by bin; 32 bits hold 4,096 frames
  int frames_{};
};

}  // namespace braggd
