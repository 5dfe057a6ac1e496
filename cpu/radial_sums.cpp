#include "cpu/radial_sums.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "crystal/spots/radial_strips.hpp"

namespace braggd::cpu {
namespace {

/// Sums the rows of one panel. A pixel's value and weight are packed into one word, so that they take one
/// addition, and the words are unpacked before either half can overflow.
class PanelShells {
 public:
  PanelShells(const RadialPanel& panel, std::span<RadialSum> totals)
      : panel_(panel),
        totals_(totals),
        end_shells_(panel.strips_per_row() + 1),
        end_weights_(end_shells_.size()),
        packed_(copies * (totals.size() + 1)) {}

  BRAGGD_VECTORISED void add_row(const ImageView& image, int y) {
    const RadialPanel panel = panel_;
    const int strips = panel.strips_per_row();
    float* const shells = end_shells_.data();
    float* const weights = end_weights_.data();
#pragma omp simd
    for (int i = 0; i <= strips; ++i) {
      shells[i] = strip_end(panel, panel.first_x() + i * radial_strip_px, y).shell;
      weights[i] = strip_end(panel, panel.first_x() + i * radial_strip_px, y).weight;
    }
    with_pixel_type(image.format.pixel_bytes, [&]<class Pixel>(Pixel) {
      const Pixel* row =
          static_cast<const Pixel*>(image.pixels) + static_cast<std::size_t>(y) * image.format.size.width;
      for (int i = 0, x = panel.first_x(); i < strips; ++i, x += radial_strip_px)
        add_strip(row + x, background_of_strip(image, panel.box, x, y), {shells[i], weights[i]},
                  {shells[i + 1], weights[i + 1]}, image.response.zero_level);
    });
  }

  void unpack() {
    for (std::size_t i = 0; i < copies * totals_.size(); ++i) {
      const auto counts = static_cast<std::int32_t>(packed_[i]);
      totals_[i / copies].counts += counts;
      totals_[i / copies].weight += (packed_[i] - counts) >> half_bits;
    }
    std::ranges::fill(packed_, 0);
  }

 private:
  static constexpr int half_bits = 32;
  /// Neighbours mostly lie in one shell. With a copy of the sums for each, no addition waits for the one
  /// before.
  static constexpr std::size_t copies = 4;

  template <class Pixel>
  void add_strip(const Pixel* pixels, std::uint32_t usable, StripEnd left, StripEnd right, int zero_level) {
    constexpr std::uint32_t whole = (1U << radial_strip_px) - 1;
    const std::int64_t base = (std::int64_t{strip_weight(left, right)} << half_bits) - zero_level;
    const int count = panel_.shells.count;
    std::int64_t* const packed = packed_.data();
    std::array<int, radial_strip_px> shells;
#pragma omp simd
    for (int i = 0; i < radial_strip_px; ++i) shells[i] = shell_in_strip(left, right, i, count);
    const auto add = [&](int i) {
      packed[copies * shells[i] + i % copies] += base + clipped_counts(pixels[i]);
    };
    if (usable == whole) {
#pragma GCC unroll 8
      for (int i = 0; i < radial_strip_px; ++i) add(i);
    } else {
      for (; usable != 0; usable &= usable - 1) add(std::countr_zero(usable));
    }
  }

  const RadialPanel& panel_;
  std::span<RadialSum> totals_;
  std::vector<float> end_shells_, end_weights_;  // of one row's strips
  std::vector<std::int64_t> packed_;             // by shell and copy; the last shell takes what lies beyond
};

}  // namespace

std::vector<RadialSum> sum_radially(const ImageView& image, const GeometryView& geometry,
                                    RadialShells shells) {
  // Each of the four copies then adds at most 2^15 values of 16 bits, which fit a signed half of a word.
  constexpr int most_packed_strips = (1 << 15) / 2;
  std::vector<RadialSum> totals(shells.count);
  for (const RadialPanel& panel : radial_panels(geometry, shells)) {
    PanelShells sums(panel, totals);
    const int rows_at_once = most_packed_strips / panel.strips_per_row();
    for (int y = panel.box.y0; y <= panel.box.y1; ++y) {
      sums.add_row(image, y);
      if ((panel.box.y1 - y) % rows_at_once == 0) sums.unpack();
    }
  }
  return totals;
}

}  // namespace braggd::cpu
