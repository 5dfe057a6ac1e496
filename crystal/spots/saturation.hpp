// Decides which of the detector's flagged pixels are saturated, and so belong to spots, and which are dead.
#pragma once

#include "model/experiment/bitmap.hpp"

namespace braggd {

/// The threshold's bitmaps (`strong`, `invalid`), and the series' PixelMask so far: `masked` pixels are never
/// used, and `working` pixels are known not to be dead.
struct ThresholdedImage {
  BitmapView strong, invalid, masked, working;
  bool flags_overflow{};  // whether an overflowing pixel reads as a flag, just as a dead one does
};

/// Whether the run of invalid pixels from (x, y) in the given direction ends at a strong pixel.
BRAGGD_HD inline bool run_ends_strong(const ThresholdedImage& image, int x, int y, int step_x, int step_y) {
  /// Pixels: allows for a large saturated core, but bounds a walk along a gap.
  constexpr int longest_run = 24;
  for (int length = 0; length < longest_run; ++length) {
    x += step_x;
    y += step_y;
    if (image.strong.at(x, y)) return true;
    if (!image.invalid.at(x, y)) return false;
  }
  return false;
}

/// Whether an invalid pixel has strong pixels on all four sides. A pixel in a module gap never does, since
/// the gap runs on to the detector's edge.
BRAGGD_HD inline bool lies_inside_spot(const ThresholdedImage& image, int x, int y) {
  return run_ends_strong(image, x, y, -1, 0) && run_ends_strong(image, x, y, 1, 0) &&
         run_ends_strong(image, x, y, 0, -1) && run_ends_strong(image, x, y, 0, 1);
}

/// One word of the bitmap of spot pixels: the strong ones and the saturated ones.
BRAGGD_HD inline std::uint32_t spot_pixels(const ThresholdedImage& image, int word) {
  const std::uint32_t strong = image.strong.words[word];
  if (!image.flags_overflow) return strong;
  // A flagged pixel that is known to work is saturated. Any other is doubtful, and counts as saturated only
  // if it lies inside a spot.
  const std::uint32_t flagged = image.invalid.words[word] & ~strong & ~image.masked.words[word];
  const std::uint32_t doubtful = flagged & ~image.working.words[word];
  std::uint32_t result = strong | (flagged & ~doubtful);

  // Nearly all doubtful pixels are in module gaps. They are dismissed cheaply if neither this word nor the
  // previous word has a strong pixel.
  if (doubtful == 0 || (strong == 0 && (word == 0 || image.strong.words[word - 1] == 0))) return result;
  const int row_words = words_per_row(image.strong.size);
  for (int bit = 0; bit < word_bits; ++bit) {
    if (((doubtful >> bit) & 1U) != 0 &&
        lies_inside_spot(image, word % row_words * word_bits + bit, word / row_words)) {
      result |= 1U << bit;
    }
  }
  return result;
}

/// Whether a bitmap word has valid pixels that are not yet marked as `working`.
BRAGGD_HD inline bool shows_new_pixels(const ThresholdedImage& image, int word) {
  return (~image.invalid.words[word] & ~image.working.words[word]) != 0;
}

}  // namespace braggd
