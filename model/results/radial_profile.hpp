// A frame's scattering by resolution, without its spots.
#pragma once

#include <cstdint>
#include <vector>

#include "support/portable.hpp"

namespace braggd {

/// Shells of equal width in 1/d, from the beam outwards.
struct RadialShells {
  int count{};           // 0: no profile is wanted
  float width{};         // 1/angstrom
  float polarisation{};  // the horizontally polarised fraction

  /// The 1/d of a shell's middle.
  [[nodiscard]] float middle(int shell) const { return (static_cast<float>(shell) + 0.5F) * width; }
};

/// A pixel's weight is its solid angle times its polarisation factor. A pixel on the normal from the sample,
/// with no loss to polarisation, has this weight.
constexpr int unit_radial_weight = 4096;

/// Sums over a shell's pixels. They are integers, so the order in which they are added does not matter.
struct RadialSum {
  std::int64_t counts{}, weight{};

  bool operator==(const RadialSum&) const = default;
};

struct RadialProfile {
  RadialShells shells;
  std::vector<float> intensities;  // counts per pixel of unit weight; NaN for a shell with no pixels
};

}  // namespace braggd
