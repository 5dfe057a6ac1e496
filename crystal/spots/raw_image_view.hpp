// A decoded image that has not been thresholded, in host or GPU memory.
#pragma once

#include "crystal/spots/image_view.hpp"

namespace braggd {

struct RawImageView {
  const void* pixels{};
  ImageFormat format;
  BitmapView masked, working;  // as in PixelMask
  std::uint32_t saturation{};  // the largest valid value
  PixelResponse response;
  PixelBox bounds = whole_image(format.size);  // pixels outside it count as masked

  [[nodiscard]] BRAGGD_HD std::uint32_t value(int x, int y) const {
    return pixel_value(pixels, format, x, y);
  }
  [[nodiscard]] BRAGGD_HD bool is_valid(int x, int y) const {
    return bounds.holds(x, y) && !masked.at(x, y) && value(x, y) <= saturation;
  }
  [[nodiscard]] BRAGGD_HD std::uint32_t background_bits(int word) const { return ~masked.words[word]; }
  [[nodiscard]] BRAGGD_HD std::uint32_t highest_valid() const { return saturation; }

  /// Whether an invalid pixel is saturated, as opposed to masked or dead.
  [[nodiscard]] BRAGGD_HD bool is_saturated(int x, int y) const {
    return bounds.holds(x, y) && working.at(x, y) && !masked.at(x, y) &&
           (format.flags_overflow() || value(x, y) != format.all_ones());
  }
};

}  // namespace braggd
