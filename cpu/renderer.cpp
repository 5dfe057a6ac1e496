// The CPU's implementation of the simulator's structure factor sums and image rendering.
#include <algorithm>

#include "cpu/worker.hpp"
#include "simulate/paint.hpp"
#include "simulate/scattering.hpp"

namespace braggd::cpu {
namespace {

BRAGGD_VECTORISED void add_atom_to_all(std::span<Amplitude> sums, Atom atom,
                                       std::span<const LatticePoint> points,
                                       std::span<const float> falloffs) {
  for (std::size_t i = 0; i < sums.size(); ++i) add_atom(sums[i], atom, points[i], falloffs[i]);
}

/// A look-up table for the Poisson counts of pixels with no spot on them, which are nearly all pixels. They
/// share one mean, so the top bits of a pixel's uniform deviate usually decide its count. Where the count
/// also depends on the low bits, the table holds `undecided` and the full calculation is done.
class BackgroundCountTable {
 public:
  explicit BackgroundCountTable(const Scene& scene) : scene_(scene) {
    for (std::uint64_t top = 0; top < counts_.size(); ++top) {
      const float least = poisson(scene.background, top << low_bits);
      const bool decided = scene.background <= largest_exact_poisson_mean &&
                           least == poisson(scene.background, ((top + 1) << low_bits) - 1);
      counts_[top] = decided ? static_cast<std::uint8_t>(least) : undecided;
    }
  }

  /// Gives the same count as `expose_pixel`. The pixel must not lie in a module gap.
  [[nodiscard]] std::uint32_t expose(int x, int y, SpotCounts spot_counts) const {
    const std::uint8_t count =
        counts_[(random_bits(scene_.seed, y * scene_.format.size.width + x) >> low_bits) % counts_.size()];
    return spot_counts == 0 && count != undecided ? count : expose_pixel(scene_, x, y, spot_counts);
  }

 private:
  static constexpr int low_bits = 12;  // leaves a table of 2 KiB, which stays in the L1 cache
  static constexpr std::uint8_t undecided = 255;
  const Scene& scene_;
  std::array<std::uint8_t, 1U << (uniform_bits - low_bits)> counts_{};
};

template <class Pixel>
void expose_modules(const Scene& scene, std::span<const SpotCounts> spot_counts, Pixel* pixels) {
  const BackgroundCountTable table(scene);
  const auto [width, height] = scene.format.size;
  const ModuleLayout modules = scene.modules;
  for (int y = 0; y < height; ++y) {
    if (y % (modules.height + modules.gap_y) >= modules.height) continue;
    for (int left = 0; left < width; left += modules.width + modules.gap_x) {
      for (int x = left; x < std::min(left + modules.width, width); ++x)
        pixels[y * width + x] = static_cast<Pixel>(table.expose(x, y, spot_counts[y * width + x]));
    }
  }
}

class CpuRenderer final : public Renderer {
 public:
  std::vector<Amplitude> sum_atoms(std::span<const Atom> atoms,
                                   std::span<const LatticePoint> points) override {
    std::vector<Amplitude> sums(points.size());
    std::vector<float> falloffs(points.size());
    std::optional<float> previous_b_factor;
    for (const Atom& atom : atoms) {
      // The falloffs are recalculated only when the B factor differs from the previous atom's.
      if (std::exchange(previous_b_factor, atom.b_factor) != atom.b_factor)
        std::ranges::transform(points, falloffs.begin(),
                               [&](const LatticePoint& point) { return thermal_falloff(atom, point); });
      add_atom_to_all(sums, atom, points, falloffs);
    }
    return sums;
  }

  std::vector<std::uint8_t> render(const Scene& scene, std::span<const PaintedSpot> spots) override {
    const ImageSize size = scene.format.size;
    std::vector<SpotCounts> spot_counts(size.pixels());
    for (const PaintedSpot& spot : spots) {
      paint_spot<Solo>(scene, spot, [&](int pixel, SpotCounts counts) { spot_counts[pixel] += counts; });
    }
    std::vector<std::uint8_t> image(scene.format.bytes(), 0xFF);  // the module gaps stay all ones
    with_pixel_type(scene.format.pixel_bytes, [&]<class Pixel>(Pixel) {
      expose_modules(scene, spot_counts, reinterpret_cast<Pixel*>(image.data()));
    });
    return image;
  }
};

}  // namespace

std::unique_ptr<Renderer> make_renderer() { return std::make_unique<CpuRenderer>(); }

}  // namespace braggd::cpu
