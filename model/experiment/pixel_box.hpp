// A rectangle of an image's pixels.
#pragma once

#include <algorithm>

#include "model/experiment/frame.hpp"

namespace braggd {

/// The pixels from (x0, y0) to (x1, y1), inclusive. A box may extend outside the image.
struct PixelBox {
  int x0{}, y0{}, x1{}, y1{};
  bool operator==(const PixelBox&) const = default;

  [[nodiscard]] BRAGGD_HD int width() const { return x1 - x0 + 1; }
  [[nodiscard]] BRAGGD_HD int height() const { return y1 - y0 + 1; }
  [[nodiscard]] BRAGGD_HD bool is_empty() const { return x1 < x0 || y1 < y0; }
  [[nodiscard]] BRAGGD_HD PixelBox grown(int by) const { return {x0 - by, y0 - by, x1 + by, y1 + by}; }
  [[nodiscard]] BRAGGD_HD PixelBox within(const PixelBox& other) const {
    return {std::max(x0, other.x0), std::max(y0, other.y0), std::min(x1, other.x1), std::min(y1, other.y1)};
  }
  [[nodiscard]] BRAGGD_HD bool holds(int x, int y) const { return x >= x0 && x <= x1 && y >= y0 && y <= y1; }
  [[nodiscard]] BRAGGD_HD bool holds(const PixelBox& other) const {
    return holds(other.x0, other.y0) && holds(other.x1, other.y1);
  }
};

BRAGGD_HD inline PixelBox whole_image(ImageSize size) { return {0, 0, size.width - 1, size.height - 1}; }

/// A box that holds every image.
BRAGGD_HD constexpr PixelBox any_image() { return {0, 0, max_image_edge, max_image_edge}; }

}  // namespace braggd
