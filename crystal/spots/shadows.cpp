#include "crystal/spots/shadows.hpp"

#include <functional>
#include <numeric>

#include "crystal/numerics/quantile.hpp"
#include "model/experiment/panels.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

template <class Visit>
void for_each_bin(std::size_t bins, Visit visit) {
  constexpr std::size_t bins_a_share = 1 << 14;
  for_each_range(bins, bins_a_share, [&](int first, int end) {
    for (int bin = first; bin < end; ++bin) visit(bin);
  });
}

/// Assigns each bin to a resolution ring. A ring is about `width_px` wide.
struct Rings {
  std::vector<int> of_bin;
  int count{};
  float width{};  // 1/angstrom

  Rings(const Geometry& geometry, ImageSize size, float width_px)
      : of_bin(bin_grid(size).pixels()),
        width(width_px * geometry.detector.pixel_fast_mm /
              (distance_mm(geometry.detector) * geometry.wavelength)) {
    for_each_bin(of_bin.size(), [&](int bin) {
      const PixelBox box = bin_box(size, bin);
      const PixelPosition middle{static_cast<float>(box.x0 + box.x1 + 1) / 2,
                                 static_cast<float>(box.y0 + box.y1 + 1) / 2};
      of_bin[bin] = static_cast<int>(
          norm(scattering_vector(geometry, unit(lab_position_mm(plane_at(geometry, middle), middle)))) /
          width);
    });
    count = std::ranges::max(of_bin) + 1;
  }
};

constexpr float widest_beam_stop = 0.07F;  // 1/angstrom: a beam stop is assumed to end by d = 14 angstrom

/// The counts per pixel that each ring would have without shadows. `levels` holds the counts per pixel of
/// each ring's bins.
std::vector<float> unshadowed_levels(const std::vector<std::vector<float>>& levels, float ring_width) {
  constexpr int smoothing = 8;  // rings on each side in a running median: enough to ignore an ice ring
  const int count = static_cast<int>(levels.size());
  const std::vector<float> medians = map_indices(levels.size(), [&](std::size_t ring) {
    return levels[ring].empty() ? 0 : quantile(levels[ring], 0.5, std::identity{});
  });
  std::vector<float> unshadowed(count);
  for (int ring = 0; ring < count; ++ring) {
    const std::span near(medians.begin() + std::max(ring - smoothing, 0),
                         medians.begin() + std::min(ring + smoothing + 1, count));
    unshadowed[ring] = std::min(medians[ring], quantile(near, 0.5, std::identity{}));
  }
  // The beam stop hides whole rings. Scatter only grows towards the beam, so each inner ring is expected to
  // have at least the level of the ring outside it.
  for (int ring = std::min(count - 1, static_cast<int>(widest_beam_stop / ring_width)); ring > 0; --ring) {
    unshadowed[ring - 1] = std::max(unshadowed[ring - 1], unshadowed[ring]);
  }
  return unshadowed;
}

/// The bins from `before` before a bin to `after` after it, in both directions.
PixelBox bins_around(ImageSize grid, int bin, int before, int after) {
  const int column = bin % grid.width;
  const int row = bin / grid.width;
  return PixelBox{column - before, row - before, column + after, row + after}.within(whole_image(grid));
}

/// Counts the bins of some kind in any box of bins, in constant time.
class BinCounter {
 public:
  template <class IsOfKind>
  BinCounter(ImageSize grid, IsOfKind is_of_kind)
      : grid_(grid), sums_(static_cast<std::size_t>(grid.width + 1) * (grid.height + 1)) {
    for (int row = 0; row < grid.height; ++row) {
      int in_row = 0;
      for (int column = 0; column < grid.width; ++column) {
        in_row += is_of_kind(row * grid.width + column) ? 1 : 0;
        sums_[place(column + 1, row + 1)] = sums_[place(column + 1, row)] + in_row;
      }
    }
  }

  [[nodiscard]] int around(int bin, int reach) const {
    const auto [x0, y0, x1, y1] = bins_around(grid_, bin, reach, reach);
    return sums_[place(x1 + 1, y1 + 1)] - sums_[place(x0, y1 + 1)] - sums_[place(x1 + 1, y0)] +
           sums_[place(x0, y0)];
  }

 private:
  [[nodiscard]] std::size_t place(int column, int row) const {
    return static_cast<std::size_t>(row) * (grid_.width + 1) + column;
  }

  ImageSize grid_;
  std::vector<int> sums_;
};

/// Whether counts are below both a fraction of the expected counts and their noise, which is Poisson's plus
/// `read_variance`.
bool is_below(double counts, double expected, double read_variance, double fraction, double sigmas) {
  return counts < fraction * expected &&
         square(expected - counts) > square(sigmas) * (expected + read_variance);
}

/// Clears the dark bins of shadows that are wider than a beam stop's holder, outside the beam stop itself.
void forget_wide_shadows(std::vector<std::uint8_t>& dark, ImageSize grid, const Rings& rings,
                         std::span<const std::uint32_t> pixels) {
  constexpr int half_width = 8;  // bins: a wide shadow has room for a square of 68 pixels
  constexpr int margin = 4;      // bins, for its ragged edge and its corners
  const auto is_outside_stop = [&](int bin) {
    return static_cast<float>(rings.of_bin[bin]) * rings.width > widest_beam_stop;
  };
  const BinCounter lit(grid, [&](int bin) { return dark[bin] == 0 && pixels[bin] > 0; });
  const BinCounter cores(grid, [&](int bin) {
    return dark[bin] != 0 && is_outside_stop(bin) && lit.around(bin, half_width) < half_width;
  });
  for (int bin = 0; bin < std::ssize(dark); ++bin) {
    if (dark[bin] != 0 && is_outside_stop(bin) && cores.around(bin, half_width + margin) > 0) dark[bin] = 0;
  }
}

}  // namespace

void ShadowFinder::add(std::span<const Sample> bins, PixelResponse response) {
  read_variance_ = square(response.read_noise / response.gain);
  counts_.resize(bins.size());
  pixels_.resize(bins.size());
  for_each_bin(bins.size(), [&](int bin) {
    counts_[bin] += photons_in(bins[bin], response);
    pixels_[bin] += valid_in(bins[bin]);
  });
  ++frames_;
}

double ShadowFinder::counts_per_bin() const {
  return std::accumulate(counts_.begin(), counts_.end(), 0.0) /
         static_cast<double>(std::max<std::size_t>(counts_.size(), 1));
}

void ShadowFinder::mark(const Geometry& geometry, bool may_move, Bitmap& masked) const {
  // Polarisation and absorption can halve the background, so a shadow must have well under a half.
  constexpr double shadow_fraction = 0.33;
  constexpr double shadow_sigmas = 5;  // high, since an image has very many bins
  // A shadow's edge runs through the bins that touch it, so they are masked on weaker evidence.
  constexpr double edge_fraction = 0.9;
  constexpr double edge_sigmas = 2;
  if (frames_ == 0) return;
  const Rings rings(geometry, masked.size, bin_width);
  const ImageSize grid = bin_grid(masked.size);
  const int bins = static_cast<int>(counts_.size());
  std::vector<std::vector<float>> levels(rings.count);
  for (int bin = 0; bin < bins; ++bin) {
    if (pixels_[bin] > 0)
      levels[rings.of_bin[bin]].push_back(counts_[bin] / static_cast<float>(pixels_[bin]));
  }
  const std::vector<float> unshadowed = unshadowed_levels(levels, rings.width);
  const auto expected_in = [&](int bin) {
    return unshadowed[rings.of_bin[bin]] * static_cast<float>(pixels_[bin]);
  };

  const auto is_window_below = [&](const PixelBox& window, double fraction, double sigmas) {
    double counts = 0, expected = 0, pixels = 0;
    for_each_pixel<Solo>(window, [&](int column, int row) {
      const int bin = row * grid.width + column;
      counts += counts_[bin];
      expected += expected_in(bin);
      pixels += pixels_[bin];
    });
    return is_below(counts, expected, read_variance_ * pixels, fraction, sigmas);
  };
  std::vector<std::uint8_t> dark(bins);
  for_each_bin(bins, [&](int bin) {
    if (!(counts_[bin] < edge_fraction * expected_in(bin))) return;
    // On a faint background, a shadow shows only in windows of 2 x 2 or 3 x 3 bins.
    const auto is_dark = [&](int before, int after) {
      return is_window_below(bins_around(grid, bin, before, after), shadow_fraction, shadow_sigmas);
    };
    dark[bin] = is_dark(0, 0) || is_dark(0, 1) || is_dark(1, 0) || is_dark(1, 1) ? 1 : 0;
  });
  if (may_move) forget_wide_shadows(dark, grid, rings, pixels_);
  for (int bin = 0; bin < bins; ++bin) {
    if (dark[bin] == 0) continue;
    for_each_pixel<Solo>(bins_around(grid, bin, 1, 1), [&](int column, int row) {
      const int other = row * grid.width + column;
      if (other == bin ||
          (dark[other] == 0 && is_window_below({column, row, column, row}, edge_fraction, edge_sigmas)))
        for_each_pixel<Solo>(bin_box(masked.size, other), [&](int x, int y) { masked.set(x, y); });
    });
  }
}

RadialBackground ShadowFinder::radial_background(const Geometry& geometry, const Bitmap& masked) const {
  constexpr float shell_px = 0.5F;  // a shell's bins are those whose middles lie in it
  const Rings rings(geometry, masked.size, shell_px);
  RadialBackground background{rings.width, std::vector<double>(rings.count),
                              std::vector<double>(rings.count)};
  for (int bin = 0; bin < std::ssize(counts_); ++bin) {
    if (const PixelBox box = bin_box(masked.size, bin); masked.view().at(box.x0, box.y0)) continue;
    background.counts[rings.of_bin[bin]] += counts_[bin] + read_variance_ * static_cast<float>(pixels_[bin]);
    background.pixels[rings.of_bin[bin]] += pixels_[bin];
  }
  return background;
}

}  // namespace braggd
