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

}  // namespace braggd
