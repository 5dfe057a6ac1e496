// Finds the shadows of the beam stop and its holder, from the background of many frames.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "crystal/spots/background_bins.hpp"
#include "model/experiment/geometry.hpp"

namespace braggd {

/// The background's photons and pixels in thin shells of 1/d. The photons include the read noise's variance,
/// so that their noise is Poisson's.
struct RadialBackground {
  float shell_width{};  // 1/angstrom
  std::vector<double> counts, pixels;
};

class ShadowFinder {
 public:
  /// Takes one frame's `background_in_bin` for every bin.
  void add(std::span<const Sample> bins, PixelResponse response);
  [[nodiscard]] int frames() const { return frames_; }

  /// The mean photons that a bin has gathered so far.
  [[nodiscard]] double counts_per_bin() const;

  /// Adds to `masked` the pixels that have far less background than other pixels at their resolution. In a
  /// rotation a wide shadow may move on, so with `may_move` it is left for integration to find on each frame.
  void mark(const Geometry& geometry, bool may_move, Bitmap& masked) const;

  /// Leaves out the bins whose first pixel is masked.
  [[nodiscard]] RadialBackground radial_background(const Geometry& geometry, const Bitmap& masked) const;

 private:
  std::vector<float> counts_;  // photons, by bin
  std::vector<std::uint32_t> pixels_;
  float read_variance_{};  // of one pixel, in square photons
  int frames_{};
};

}  // namespace braggd
