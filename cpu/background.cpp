#include "cpu/background.hpp"

namespace braggd::cpu {
namespace {

/// Adds one row of the image to each column's sum.
BRAGGD_VECTORISED void add_background_row(const ImageView& image, int y, Sample* __restrict columns) {
  const ImageSize size = image.format.size;
  with_pixel_type(image.format.pixel_bytes, [&]<class Pixel>(Pixel) {
    const Pixel* row = static_cast<const Pixel*>(image.pixels) + static_cast<std::size_t>(y) * size.width;
    for (int x = 0; x < size.width; x += word_bits) {
      const int word = word_index(size, x, y);
      const std::uint32_t unusable = image.invalid.words[word] | image.in_spot.words[word];
      const int bits = std::min(word_bits, size.width - x);
      for (int bit = 0; bit < bits; ++bit)
        columns[x + bit] += background_sample(row[x + bit], ((unusable >> bit) & 1U) != 0);
    }
  });
}

}  // namespace

std::vector<Sample> bin_background(const ImageView& image) {
  const ImageSize grid = bin_grid(image.format.size);
  std::vector<Sample> bins(grid.pixels());
  std::vector<Sample> columns(static_cast<std::size_t>(grid.width) * bin_width);
  for (int row = 0; row < grid.height; ++row) {
    std::ranges::fill(columns, 0);
    const PixelBox box = bin_box(image.format.size, row * grid.width);
    for (int y = box.y0; y <= box.y1; ++y) add_background_row(image, y, columns.data());
    for (int bin = 0; bin < grid.width; ++bin) {
      for (int i = 0; i < bin_width; ++i) bins[row * grid.width + bin] += columns[bin * bin_width + i];
    }
  }
  return bins;
}

}  // namespace braggd::cpu
