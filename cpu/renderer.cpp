#include <algorithm>

#include "cpu/worker.hpp"
#include "simulate/paint.hpp"
#include "simulate/scattering.hpp"

namespace braggd::cpu {
namespace {

class CpuRenderer final : public Renderer {
 public:
  std::vector<Amplitude> sum_atoms(std::span<const Atom> atoms,
                                   std::span<const LatticePoint> points) override {
    std::vector<Amplitude> sums(points.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
      for (const Atom& atom : atoms) add_atom(sums[i], atom, points[i]);
    }
    return sums;
  }

  std::vector<std::uint8_t> render(const Scene& scene, std::span<const PaintedSpot> spots) override {
    const ImageSize size = scene.format.size;
    std::vector<SpotCounts> spot_counts(size.pixels());
    for (const PaintedSpot& spot : spots) {
      paint_spot<Solo>(scene, spot, [&](int pixel, SpotCounts counts) { spot_counts[pixel] += counts; });
    }
    std::vector<std::uint8_t> image(scene.format.bytes());
    with_pixel_type(scene.format.pixel_bytes, [&]<class Pixel>(Pixel) {
      auto* pixels = reinterpret_cast<Pixel*>(image.data());
      for (int y = 0, i = 0; y < size.height; ++y) {
        for (int x = 0; x < size.width; ++x, ++i)
          pixels[i] = static_cast<Pixel>(expose_pixel(scene, x, y, spot_counts[i]));
      }
    });
    return image;
  }
};

}  // namespace

std::unique_ptr<Renderer> make_renderer() { return std::make_unique<CpuRenderer>(); }

}  // namespace braggd::cpu
