#include "pipeline/series/panel_setup.hpp"

namespace braggd {
namespace {

void set_box(Bitmap& bitmap, const PixelBox& box) {
  for (int y = box.y0; y <= box.y1; ++y) {
    for (int x = box.x0, bits = 0; x <= box.x1; x += bits) {
      bits = std::min(word_bits - x % word_bits, box.x1 - x + 1);
      bitmap.words[word_index(bitmap.size, x, y)] |= 0xFFFFFFFFU >> (word_bits - bits) << x % word_bits;
    }
  }
}

}  // namespace

Bitmap unused_pixels(const DetectorLayout& layout, ImageSize size) {
  Bitmap covered = Bitmap::cleared(size), unused = covered;
  set_box(unused, whole_image(size));
  for (const StatedPanel& panel : layout.panels) set_box(covered, panel.box);
  for (std::size_t i = 0; i < unused.words.size(); ++i) unused.words[i] &= ~covered.words[i];
  for (const StatedPanel& panel : layout.panels) {
    const auto [x0, y0, x1, y1] = panel.box;
    for (const StatedPanel& other : layout.panels) {
      const PixelBox& box = other.box;
      if (box.x1 + 1 == x0) set_box(unused, {x0, std::max(y0, box.y0), x0, std::min(y1, box.y1)});
      if (box.y1 + 1 == y0) set_box(unused, {std::max(x0, box.x0), y0, std::min(x1, box.x1), y0});
    }
  }
  if (layout.bad_pixels) unused.add_corner(*layout.bad_pixels);
  return unused;
}

double covered_resolution(const Geometry& geometry) {
  constexpr int rays_on_a_ring = 72;
  constexpr int rings = 240;  // out to a scattering angle of 120 degrees
  constexpr double ring_step_rad = radians(0.5);
  constexpr double least_share = 0.8;  // a flat square has this much of a ring that is 1 % beyond its edges
  int most_hits = 0;
  double widest_rad = 0;
  for (int ring = 1; ring <= rings; ++ring) {
    const Vec3 ray = rotation({0, 1, 0}, ring * ring_step_rad) * geometry.beam;
    int hits = 0;
    for (int i = 0; i < rays_on_a_ring; ++i)
      hits += hit_of(geometry, rotation(geometry.beam, radians(360.0 * i / rays_on_a_ring)) * ray).panel >= 0
                  ? 1
                  : 0;
    most_hits = std::max(most_hits, hits);
    if (hits > least_share * most_hits) widest_rad = ring * ring_step_rad;
  }
  return widest_rad > 0 ? geometry.wavelength / (2 * std::sin(widest_rad / 2)) : 0;
}

}  // namespace braggd
