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

struct LocalBackground {
  float mean{};  // counts per pixel, from the Poisson origin
  int pixels{};
};

struct RingSums {
  std::uint64_t counts{};
  std::uint32_t highest{};
  int pixels{};
};

/// Sums this team member's share of the ring's pixels, leaving out values above `ceiling`. On the CPU, the
/// pixels of each bitmap word are taken without branching, so that the loop vectorises.
template <class Team, class Image, class InRing>
BRAGGD_HD RingSums sum_ring(const Image& image, const PixelBox& box, InRing in_ring, std::uint32_t ceiling) {
  constexpr int vector_mask = 7;  // an AVX2 vector holds 8 pixels of 32 bits
  RingSums sums;
  const auto add = [&](int x, int y, std::uint32_t usable) {
    const std::uint32_t value = image.value(x, y);
    const std::uint32_t taken =
        (usable >> (x & (word_bits - 1))) & (value <= ceiling ? 1U : 0U) & (in_ring(x, y) ? 1U : 0U);
    sums.counts += value & -taken;  // `taken` is 0 or 1, so -taken is no bits or all bits
    sums.highest = std::max(sums.highest, value & -taken);
    sums.pixels += static_cast<int>(taken);
  };
  const auto usable_at = [&](int x, int y) {
    return image.background_bits(word_index(image.format.size, x, y));
  };
  if constexpr (Team::size == 1) {
    for (int y = box.y0; y <= box.y1; ++y) {
      for (int first = box.x0, last = 0; first <= box.x1; first = last + 1) {
        last = std::min(first | (word_bits - 1), box.x1);
        const std::uint32_t in_box =
            (0xFFFFFFFFU << first % word_bits) & (0xFFFFFFFFU >> (word_bits - 1 - last % word_bits));
        const std::uint32_t usable = usable_at(first, y) & in_box;
        // The range is widened to whole vectors where the row has room. `usable` masks the extra pixels.
        const int end = std::min((last | vector_mask) + 1, image.format.size.width);
        for (int x = first & ~vector_mask; x < end; ++x) add(x, y, usable);
      }
    }
  } else if (box.width() > 0) {
    for_each_pixel<Team>(box, [&](int x, int y) { add(x, y, usable_at(x, y)); });
  }
  return sums;
}

/// The mean of the box's pixels that pass `in_ring(x, y)` and may be background. Outliers are
/// clipped so far out in the Poisson tail that even very low counts keep their mean.
template <class Team, class Image, class InRing>
BRAGGD_HD LocalBackground local_background(const Image& image, const PixelBox& box, InRing in_ring) {
  constexpr int most_rounds = 6;     // bounds the cost; a ring with no outlier needs one round
  constexpr int outlier_sigmas = 5;  // Poisson noise almost never goes this far above the mean
  constexpr int outlier_counts = 3;  // added, since the Poisson tail is long when the mean is small
  LocalBackground background;
  std::uint32_t ceiling = image.highest_valid();
  for (int round = 0; round < most_rounds; ++round) {
    const auto [counts, highest, pixels] = sum_ring<Team>(image, box.within(image.bounds), in_ring, ceiling);
    background.pixels = Team::sum(pixels);
    const float mean_value =
        static_cast<float>(Team::sum(counts)) / static_cast<float>(std::max(background.pixels, 1));
    background.mean = background.pixels > 0 ? mean_value - image.response.poisson_origin() : 0;
    const float gain = image.response.gain;
    const float limit = mean_value + outlier_sigmas * std::sqrt(gain * std::max(background.mean, 0.0F)) +
                        outlier_counts * gain;
    if (static_cast<float>(Team::max(highest)) <= limit) break;
    ceiling = static_cast<std::uint32_t>(limit);
  }
  return background;
}

}  // namespace braggd
