// A decoded and thresholded image, in host or GPU memory.
#pragma once

#include <algorithm>
#include <cstdint>

#include "model/experiment/bitmap.hpp"
#include "model/experiment/pixel_box.hpp"
#include "model/results/spot.hpp"

namespace braggd {

/// Calls `visit(x, y)` for this thread's share of the box. A `Team` is the threads that share one spot: a
/// warp on a GPU, and a single thread on the CPU. `Team::rank()` numbers its members, and `Team::sum` and
/// `Team::max` combine a value over them all (see Solo in support/portable.hpp).
template <class Team, class Visit>
BRAGGD_HD void for_each_pixel(const PixelBox& box, Visit visit) {
  if constexpr (Team::size == 1) {
    for (int y = box.y0; y <= box.y1; ++y) {
      for (int x = box.x0; x <= box.x1; ++x) visit(x, y);
    }
  } else {
    const int width = box.width();
    for (int i = Team::rank(); i < width * box.height(); i += Team::size)
      visit(box.x0 + i % width, box.y0 + i / width);
  }
}

BRAGGD_HD inline std::uint32_t pixel_value(const void* pixels, const ImageFormat& format, int x, int y) {
  const int i = y * format.size.width + x;
  if (format.pixel_bytes == 1) return static_cast<const std::uint8_t*>(pixels)[i];
  if (format.pixel_bytes == 2) return static_cast<const std::uint16_t*>(pixels)[i];
  return static_cast<const std::uint32_t*>(pixels)[i];
}

struct ImageView {
  const void* pixels{};
  ImageFormat format;
  BitmapView invalid, in_spot;  // a saturated pixel is in both
  PixelResponse response;
  PixelBox bounds = whole_image(format.size);  // pixels outside it count as masked

  /// Whether an invalid pixel is saturated, as opposed to masked or dead.
  [[nodiscard]] BRAGGD_HD bool is_saturated(int x, int y) const {
    return bounds.holds(x, y) && in_spot.at(x, y);
  }

  [[nodiscard]] BRAGGD_HD bool is_valid(int x, int y) const {
    return bounds.holds(x, y) && !invalid.at(x, y);
  }
  /// One bitmap word (32 pixels of a row) of the pixels that may serve as background.
  [[nodiscard]] BRAGGD_HD std::uint32_t background_bits(int word) const {
    return ~(invalid.words[word] | in_spot.words[word]);
  }
  /// No limit, because `invalid` already marks the saturated and flagged pixels. `local_background` also
  /// takes a RawImageView, which has no such bitmap and must exclude them by value.
  [[nodiscard]] BRAGGD_HD static std::uint32_t highest_valid() { return 0xFFFFFFFFU; }

  [[nodiscard]] BRAGGD_HD std::uint32_t value(int x, int y) const {
    return pixel_value(pixels, format, x, y);
  }
};

/// A pixel's counts, from the response's Poisson origin.
template <class Image>
BRAGGD_HD float counts_at(const Image& image, int x, int y) {
  return static_cast<float>(image.value(x, y)) - image.response.poisson_origin();
}

/// The part of an image that lies on one panel. Its neighbours in the array may be anywhere in the
/// laboratory.
template <class Image>
BRAGGD_HD Image on_panel(Image image, const PixelBox& panel) {
  image.bounds = image.bounds.within(panel);
  return image;
}

}  // namespace braggd
