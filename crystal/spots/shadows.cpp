#include "crystal/spots/shadows.hpp"

#include <functional>

#include "crystal/numerics/quantile.hpp"

namespace braggd {
namespace {

/// Assigns each bin to a resolution ring. A ring is about one bin wide.
struct Rings {
  std::vector<int> of_bin;
  int count{};
  float width{};  // 1/angstrom

  Rings(const Geometry& geometry, ImageSize size)
      : of_bin(bin_grid(size).pixels()),
        width(bin_width * geometry.detector.pixel_fast_mm /
              (distance_mm(geometry.detector) * geometry.wavelength)) {
    for (int bin = 0; bin < std::ssize(of_bin); ++bin) {
      const PixelBox box = bin_box(size, bin);
      const PixelPosition middle{static_cast<float>(box.x0 + box.x1 + 1) / 2,
                                 static_cast<float>(box.y0 + box.y1 + 1) / 2};
      of_bin[bin] = static_cast<int>(
          norm(scattering_vector(geometry, unit(lab_position_mm(geometry.detector, middle)))) / width);
      count = std::max(count, of_bin[bin] + 1);
    }
  }
};

/// The counts per pixel that each ring would have without shadows. `levels` holds the counts per pixel of
/// each ring's bins.
std::vector<float> unshadowed_levels(const std::vector<std::vector<float>>& levels, float ring_width) {
  constexpr int smoothing = 8;  // rings on each side in a running median: enough to ignore an ice ring
  constexpr float widest_beam_stop = 0.07F;  // 1/angstrom: a beam stop is assumed to end by d = 14 angstrom
  const int count = static_cast<int>(levels.size());
  std::vector<float> medians(count);
  for (int ring = 0; ring < count; ++ring)
    medians[ring] = levels[ring].empty() ? 0 : quantile(levels[ring], 0.5, std::identity{});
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

}  // namespace

void ShadowFinder::add(std::span<const Sample> bins) {
  counts_.resize(bins.size());
  pixels_.resize(bins.size());
  for (std::size_t i = 0; i < bins.size(); ++i) {
    counts_[i] += counts_in(bins[i]);
    pixels_[i] += valid_in(bins[i]);
  }
  ++frames_;
}

void ShadowFinder::mark(const Geometry& geometry, Bitmap& masked) const {
  if (frames_ == 0) return;
  const Rings rings(geometry, masked.size);
  const int bins = static_cast<int>(counts_.size());
  std::vector<std::vector<float>> levels(rings.count);
  for (int bin = 0; bin < bins; ++bin) {
    if (pixels_[bin] > 0)
      levels[rings.of_bin[bin]].push_back(static_cast<float>(counts_[bin]) /
                                          static_cast<float>(pixels_[bin]));
  }
  const std::vector<float> unshadowed = unshadowed_levels(levels, rings.width);
  const auto is_below = [&](int bin, float fraction, float sigmas) {
    const float expected = unshadowed[rings.of_bin[bin]] * static_cast<float>(pixels_[bin]);
    return static_cast<float>(counts_[bin]) <
           std::min(fraction * expected, expected - sigmas * std::sqrt(expected));
  };

  // A bin is in shadow if it is below both a fraction of its expected counts and their Poisson noise.
  // Polarisation and absorption can halve the background, so the fraction must be well under a half.
  constexpr float shadow_fraction = 0.33F;
  constexpr float shadow_sigmas = 5;  // high, since an image has very many bins
  // A shadow's edge runs through the bins that touch it, so they are masked on weaker evidence.
  constexpr float edge_fraction = 0.9F;
  constexpr float edge_sigmas = 2;
  const ImageSize grid = bin_grid(masked.size);
  for (int bin = 0; bin < bins; ++bin) {
    if (!is_below(bin, shadow_fraction, shadow_sigmas)) continue;
    const PixelBox here{bin % grid.width, bin / grid.width, bin % grid.width, bin / grid.width};
    for_each_pixel<Solo>(here.grown(1), [&](int column, int row) {
      if (!PixelBox{0, 0, grid.width - 1, grid.height - 1}.holds(column, row) ||
          !is_below(row * grid.width + column, edge_fraction, edge_sigmas))
        return;
      for_each_pixel<Solo>(bin_box(masked.size, row * grid.width + column),
                           [&](int x, int y) { masked.set(x, y); });
    });
  }
}

}  // namespace braggd
