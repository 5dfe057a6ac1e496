// Finds the reflections of a rotation that lie in a shadow which the mask lacks, such as the goniometer's. A
// reflection's background ring shows whether it was lit on its own frames, so the shadow may move at any
// speed.
#pragma once

#include <array>
#include <span>

#include "model/results/shoebox.hpp"

namespace braggd {

/// The background around one reflection.
struct RingBackground {
  SweepReflection* reflection{};
  float counts{}, pixels{};
};

class ShadowWatch {
 public:
  /// Takes the reflections of the next few frames, and flags those that are shadowed.
  void flag(std::span<const RingBackground> rings);

  /// The largest fraction of the reflections that were in shadow at one time, so far.
  [[nodiscard]] float largest_share() const { return largest_share_; }

 private:
  // The detector is divided into cells by resolution and azimuth.
  static constexpr int shells = 20;
  static constexpr int azimuths = 24;

  struct Cell {
    float counts{}, pixels{};  // of its latest reflections
    bool is_dark{};
  };

  Cell& cell_of(const RingBackground& ring, int shells_out = 0, int azimuths_on = 0);
  void take(std::span<const RingBackground> rings);
  [[nodiscard]] std::array<float, shells> lit_levels() const;
  bool is_near_darkness(const RingBackground& ring);

  static int shell_of(const RingBackground& ring);

  std::array<std::array<Cell, azimuths>, shells> cells_{};
  float recent_{}, recent_shadowed_{};  // numbers of reflections, which fade as the cells' sums do
  float largest_share_{};
};

}  // namespace braggd
