#include "simulate/blemishes.hpp"

#include <algorithm>
#include <random>

#include "simulate/paint.hpp"

namespace braggd {
namespace {

float ice_background(const Recipe& recipe, const Geometry& geometry, PixelPosition at) {
  constexpr double ring_sigma = 0.0015;  // 1/angstrom, as from grains of some 30 nm
  constexpr double furthest_sigmas = 4;
  const float inverse_d = norm(scattering_vector(geometry, unit(lab_position_mm(geometry.detector, at))));
  for (const double spacing : simulated_ice_spacings) {
    if (const double sigmas = (inverse_d - 1 / spacing) / ring_sigma; std::fabs(sigmas) < furthest_sigmas)
      return recipe.ice_rings * static_cast<float>(std::exp(-square(sigmas) / 2));
  }
  return 0;
}

}  // namespace

int shadow_edge(const Recipe& recipe, ImageSize size, std::int64_t frame) {
  const auto [from, to] = recipe.shadow_deg;
  const double angle_deg = recipe.start_deg + (static_cast<double>(frame) + 0.5) * recipe.oscillation_deg;
  if (angle_deg <= from || angle_deg >= to) return 0;
  return static_cast<int>(size.width * std::sin(std::numbers::pi * (angle_deg - from) / (to - from)) / 3);
}

void add_blemishes(const Recipe& recipe, const Geometry& geometry, const Scene& scene, std::int64_t frame,
                   std::span<std::uint8_t> pixels) {
  constexpr float zinger_counts = 1000;
  const ImageSize size = scene.format.size;
  const int edge = shadow_edge(recipe, size, frame);
  std::mt19937_64 random(~scene.seed);
  with_pixel_type(scene.format.pixel_bytes, [&]<class Pixel>(Pixel) {
    const std::span image(reinterpret_cast<Pixel*>(pixels.data()), size.pixels());
    const auto add = [&](Pixel& pixel, float counts) {
      pixel = static_cast<Pixel>(
          std::min(static_cast<double>(pixel) + counts, static_cast<double>(scene.format.all_ones())));
    };
    for (int y = 0; y < size.height; ++y) {
      const std::span row = image.subspan(static_cast<std::size_t>(y) * size.width, size.width);
      for (int x = 0; x < size.width && recipe.ice_rings > 0; ++x) {
        if (const float mean = ice_background(recipe, geometry,
                                              {static_cast<float>(x) + 0.5F, static_cast<float>(y) + 0.5F});
            mean > 0)
          add(row[x], poisson(mean, random()));
      }
      std::ranges::replace_if(
          row.first(edge), [&](Pixel value) { return value != scene.format.all_ones(); }, 0);
    }
    for (int i = 0; i < recipe.zingers; ++i) add(image[random() % image.size()], zinger_counts);
  });
}

}  // namespace braggd
