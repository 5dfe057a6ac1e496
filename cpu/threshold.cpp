// The dispersion threshold, which marks strong pixels. Its window slides down the image a row at a time,
// keeping each column's sums. Loops run over the 32 pixels of a bitmap word, which the compiler turns into a
// few vector instructions.
#include "cpu/threshold.hpp"

#include <bit>
#include <numeric>
#include <vector>

namespace braggd::cpu {
namespace {

/// Packs row `y` of the image into `Sample`s, which hold a pixel's counts and its validity in one integer.
BRAGGD_VECTORISED void sample_row(const void* pixels, const ImageFormat& format, int y, const Bitmap& masked,
                                  ValueLimits limits, Sample* __restrict samples) {
  const int width = format.size.width;
  with_pixel_type(format.pixel_bytes, [&]<class Pixel>(Pixel) {
    const Pixel* row = static_cast<const Pixel*>(pixels) + static_cast<std::size_t>(y) * width;
#pragma omp simd
    for (int x = 0; x < width; ++x) samples[x] = to_sample(row[x], /*masked=*/false, limits);
  });
  for (int x = 0; x < width; x += word_bits) {
    for (std::uint32_t bits = masked.words[word_index(format.size, x, y)]; bits != 0; bits &= bits - 1) {
      samples[x + std::countr_zero(bits)] = to_sample(0, /*masked=*/true, limits);
    }
  }
}

/// The latest `window_width` rows of the image, with each column's sum and sum of squares over those rows.
class SlidingWindow {
 public:
  SlidingWindow(int row_words, SpotThresholds thresholds)
      : thresholds_(thresholds),
        width_(row_words * word_bits),
        rows_(window_width, std::vector<Sample>(width_)),
        sums_(width_ + 2 * window_radius),
        squares_(width_ + 2 * window_radius) {}

  /// Moves `row`, which is row `y` of the image, into the window. On return, `row` holds the row that left.
  BRAGGD_VECTORISED void advance(int y, std::vector<Sample>& row) {
    rows_[y % window_width].swap(row);
    const Sample* entering = rows_[y % window_width].data();
    const Sample* leaving = row.data();
    Sample* sums = sums_.data() + window_radius;
    std::uint64_t* squares = squares_.data() + window_radius;
    const int width = width_;
#pragma omp simd
    for (int x = 0; x < width; ++x) {
      sums[x] += entering[x] - leaving[x];
      squares[x] += std::uint64_t{counts_squared(entering[x])} - counts_squared(leaving[x]);
    }
  }

  /// Thresholds row `y`, which must be the middle row of the window.
  BRAGGD_VECTORISED void threshold_row(int y, std::uint32_t* strong, std::uint32_t* invalid,
                                       PixelTotals& totals) const {
    for (int x = 0; x < width_; x += word_bits) {
      threshold_word(&rows_[y % window_width][x], x, strong[x / word_bits], invalid[x / word_bits], totals);
    }
  }

 private:
  [[nodiscard]] Sample window_at(int x) const {
    Sample sum = 0;
#pragma GCC unroll 16
    for (int i = 0; i < window_width; ++i) sum += sums_[x + i];
    return sum;
  }

  void threshold_word(const Sample* samples, int first_x, std::uint32_t& strong, std::uint32_t& invalid,
                      PixelTotals& totals) const {
    std::uint32_t candidates = 0, valid = 0, saturated = 0, counts = 0;
    for (int bit = 0; bit < word_bits; ++bit) {
      candidates |=
          static_cast<std::uint32_t>(stands_out(samples[bit], window_at(first_x + bit), thresholds_)) << bit;
      valid |= valid_in(samples[bit]) << bit;
      saturated |= samples[bit] / saturated_sample << bit;
      counts += counts_in(samples[bit]);
    }
    strong = saturated;
    invalid = ~valid;
    for (; candidates != 0; candidates &= candidates - 1) {
      const int bit = std::countr_zero(candidates);
      const std::uint64_t* squares = &squares_[first_x + bit];
      if (is_dispersed(window_at(first_x + bit),
                       std::accumulate(squares, squares + window_width, std::uint64_t{}),
                       thresholds_.response)) {
        strong |= 1U << bit;
        counts -= counts_in(samples[bit]);
      }
    }
    totals.background_counts += counts;
    totals.background_pixels += std::popcount(valid & ~strong);
  }

  SpotThresholds thresholds_;
  int width_;  // pixels, rounded up to whole bitmap words; pixels beyond the image are invalid
  std::vector<std::vector<Sample>> rows_;
  std::vector<Sample> sums_;  // by column, with `window_radius` empty columns on each side
  std::vector<std::uint64_t> squares_;
};

}  // namespace

PixelTotals threshold(const void* pixels, const ImageFormat& format, const Bitmap& masked, ValueLimits limits,
                      SpotThresholds thresholds, Bitmap& strong, Bitmap& invalid) {
  const int row_words = words_per_row(format.size);
  SlidingWindow window(row_words, thresholds);
  std::vector<Sample> row(static_cast<std::size_t>(row_words) * word_bits);
  PixelTotals totals;
  for (int entering = 0; entering < format.size.height + window_radius; ++entering) {
    if (entering < format.size.height) {
      sample_row(pixels, format, entering, masked, limits, row.data());
    } else {
      std::ranges::fill(row, 0);
    }
    window.advance(entering, row);
    if (const int y = entering - window_radius; y >= 0) {
      const int first_word = y * row_words;
      window.threshold_row(y, &strong.words[first_word], &invalid.words[first_word], totals);
    }
  }
  return totals;
}

}  // namespace braggd::cpu
