// One bit per pixel. Each row starts on a new 32-bit word, so that a GPU warp writes a word with one ballot.
#pragma once

#include <cstdint>
#include <vector>

#include "model/experiment/frame.hpp"
#include "support/vector.hpp"

namespace braggd {

constexpr int word_bits = 32;

BRAGGD_HD inline int words_per_row(ImageSize size) { return divide_up(size.width, word_bits); }
BRAGGD_HD inline int word_count(ImageSize size) { return words_per_row(size) * size.height; }
BRAGGD_HD inline int word_index(ImageSize size, int x, int y) {
  return y * words_per_row(size) + x / word_bits;
}

/// Reads a bitmap in host or GPU memory.
struct BitmapView {
  const std::uint32_t* words{};
  ImageSize size;

  /// False outside the image.
  [[nodiscard]] BRAGGD_HD bool at(int x, int y) const {
    if (x < 0 || y < 0 || x >= size.width || y >= size.height) return false;
    return ((words[word_index(size, x, y)] >> (x % word_bits)) & 1U) != 0;
  }
};

struct Bitmap {
  ImageSize size;
  std::vector<std::uint32_t> words;
  bool operator==(const Bitmap&) const = default;

  [[nodiscard]] static Bitmap cleared(ImageSize size) {
    return {size, std::vector<std::uint32_t>(word_count(size))};
  }

  /// Sets the pixels for which `is_set(y * width + x)` holds.
  template <class Predicate>
  [[nodiscard]] static Bitmap where(ImageSize size, Predicate is_set) {
    Bitmap bitmap = cleared(size);
    std::size_t pixel = 0;
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) {
        if (is_set(pixel++)) bitmap.set(x, y);
      }
    }
    return bitmap;
  }

  [[nodiscard]] BitmapView view() const { return {words.data(), size}; }
  void set(int x, int y) { words[word_index(size, x, y)] |= 1U << (x % word_bits); }

  /// Sets every pixel that is set in `other`, which must have the same size.
  void add(const Bitmap& other) {
    for (std::size_t i = 0; i < words.size(); ++i) words[i] |= other.words[i];
  }

  /// The same for a bitmap of any size, which is laid on this one's first pixel.
  void add_corner(const Bitmap& other) {
    for (int y = 0; y < size.height && y < other.size.height; ++y) {
      for (int x = 0; x < size.width && x < other.size.width; ++x) {
        if (other.view().at(x, y)) set(x, y);
      }
    }
  }
};

}  // namespace braggd
