// An image's background, summed in small square bins. Workers return these sums for finding shadows.
#pragma once

#include "crystal/spots/image_view.hpp"
#include "crystal/spots/threshold.hpp"

namespace braggd {

/// Pixels: fine enough to outline a shadow, yet 16 times less data than the image.
constexpr int bin_width = 4;

BRAGGD_HD inline ImageSize bin_grid(ImageSize image) {
  return {divide_up(image.width, bin_width), divide_up(image.height, bin_width)};
}

/// Bins are numbered by rows.
BRAGGD_HD inline PixelBox bin_box(ImageSize image, int bin) {
  const int x = bin % bin_grid(image).width * bin_width;
  const int y = bin / bin_grid(image).width * bin_width;
  return {x, y, std::min(x + bin_width, image.width) - 1, std::min(y + bin_width, image.height) - 1};
}

BRAGGD_HD inline Sample background_sample(std::uint32_t value, bool unusable) {
  return unusable ? 0 : valid_sample | clipped_counts(value);
}

/// The counts and the number of a bin's pixels that are valid and not in a spot, packed into one Sample.
BRAGGD_HD inline Sample background_in_bin(const ImageView& image, int bin) {
  static_assert(word_bits % bin_width == 0, "a bin's row lies in one word");
  const PixelBox box = bin_box(image.format.size, bin);
  Sample sum = 0;
  for (int y = box.y0; y <= box.y1; ++y) {
    const int word = word_index(image.format.size, box.x0, y);
    const std::uint32_t unusable = image.invalid.words[word] | image.in_spot.words[word];
    for (int x = box.x0; x <= box.x1; ++x)
      sum += background_sample(image.value(x, y), ((unusable >> (x % word_bits)) & 1U) != 0);
  }
  return sum;
}

/// The photons in one bin. With read noise, they may be negative.
inline float photons_in(Sample bin, PixelResponse response) {
  return static_cast<float>(static_cast<int>(counts_in(bin)) -
                            static_cast<int>(valid_in(bin)) * response.zero_level) /
         response.gain;
}

}  // namespace braggd
