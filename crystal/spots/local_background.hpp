// The background in a ring around a spot or a reflection.
#pragma once

#include <array>
#include <numeric>

#include "crystal/spots/image_view.hpp"

namespace braggd {

struct LocalBackground {
  float mean{};  // counts per pixel, from the Poisson origin
  int pixels{};
};

struct RingSums {
  std::uint64_t counts{};
  std::uint32_t highest{};
  int pixels{};
};

/// 1 if a pixel counts towards the background, and otherwise 0. Only the lowest bit of `usable` matters.
/// There is no branch, so that loops over pixels vectorise.
BRAGGD_INLINE std::uint32_t is_taken(std::uint32_t usable, std::uint32_t value, std::uint32_t ceiling,
                                     bool in_ring) {
  return usable & (value <= ceiling ? 1U : 0U) & (in_ring ? 1U : 0U);
}

/// `sum_ring` for one thread. It goes down strips of the box that are each one vector wide, so the sums stay
/// in registers and the memory of several rows is fetched at once.
template <class Pixel, class Image, class InRing>
RingSums sum_ring_in_strips(const Image& image, const PixelBox& box, InRing in_ring, std::uint32_t ceiling) {
  constexpr int strip = 8;  // pixels of 32 bits in an AVX2 vector
  const ImageSize size = image.format.size;
  std::array<std::uint64_t, strip> counts{};
  std::array<std::uint32_t, strip> highest{}, pixels{};
  const auto add_strip = [&](int first, auto columns) {
    const std::uint32_t in_box =
        ((2U << std::min(box.x1 - first, strip)) - 1) & (~0U << std::max(box.x0 - first, 0));
    for (int y = box.y0; y <= box.y1; ++y) {
      const Pixel* values =
          static_cast<const Pixel*>(image.pixels) + static_cast<std::size_t>(y) * size.width + first;
      const std::uint32_t usable =
          (image.background_bits(word_index(size, first, y)) >> first % word_bits) & in_box;
      for (int i = 0; i < columns; ++i) {
        const std::uint32_t value = values[i];
        const std::uint32_t taken = is_taken(usable >> i, value, ceiling, in_ring(first + i, y));
        counts[i] += value & -taken;  // `taken` is 0 or 1, so -taken is no bits or all bits
        highest[i] = std::max(highest[i], value & -taken);
        pixels[i] += taken;
      }
    }
  };
  int first = box.x0 / strip * strip;
  for (; first <= std::min(box.x1, size.width - strip); first += strip)
    add_strip(first, std::integral_constant<int, strip>{});
  if (first <= box.x1) add_strip(first, size.width - first);  // the image's edge cuts this strip short
  return {std::reduce(counts.begin(), counts.end()), std::ranges::max(highest),
          static_cast<int>(std::reduce(pixels.begin(), pixels.end()))};
}

/// Sums this team member's share of the ring's pixels, leaving out values above `ceiling`.
template <class Team, class Image, class InRing>
BRAGGD_HD RingSums sum_ring(const Image& image, const PixelBox& box, InRing in_ring, std::uint32_t ceiling) {
  RingSums sums;
  if constexpr (Team::size == 1) {
    sums = with_pixel_type(image.format.pixel_bytes, [&]<class Pixel>(Pixel) {
      return sum_ring_in_strips<Pixel>(image, box, in_ring, ceiling);
    });
  } else if (box.width() > 0) {
    for_each_pixel<Team>(box, [&](int x, int y) {
      const std::uint32_t usable = image.background_bits(word_index(image.format.size, x, y));
      const std::uint32_t value = image.value(x, y);
      const std::uint32_t taken = is_taken(usable >> (x & (word_bits - 1)), value, ceiling, in_ring(x, y));
      sums.counts += value & -taken;
      sums.highest = std::max(sums.highest, value & -taken);
      sums.pixels += static_cast<int>(taken);
    });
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
