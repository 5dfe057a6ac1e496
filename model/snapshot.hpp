// The series' model as a worker sees it: immutable, and all that it needs besides the frame.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>

#include "model/bitmap.hpp"
#include "model/geometry.hpp"

namespace braggd {

/// Detectors write all ones both for a pixel that does not work and for one that overflowed.
/// A pixel in neither bitmap is judged frame by frame, by whether it lies inside a spot.
struct PixelMask {
  Bitmap masked;   // never used, whatever it reads
  Bitmap working;  // known to work, so all ones there means saturated
};

struct Snapshot {
  std::optional<Geometry> geometry;
  Goniometer goniometer;
  std::uint32_t saturation = std::numeric_limits<std::uint32_t>::max();  // the largest valid count
  std::shared_ptr<const PixelMask> mask;
};

}  // namespace braggd
