#include "cpu/components.hpp"

#include <bit>
#include <utility>

namespace braggd::cpu {
namespace {

/// Flood-fills a component from one pixel, and clears its pixels in the bitmap. `pending` is scratch space.
Component take_component(Bitmap& pixels, int first_x, int first_y,
                         std::vector<std::pair<int, int>>& pending) {
  Component component{{first_x, first_y, first_x, first_y}, 0};
  pending.assign(1, {first_x, first_y});
  while (!pending.empty()) {
    const auto [x, y] = pending.back();
    pending.pop_back();
    if (!pixels.view().at(x, y)) continue;
    pixels.words[word_index(pixels.size, x, y)] &= ~(1U << (x % word_bits));
    const PixelBox box = component.box;
    component = {{std::min(box.x0, x), std::min(box.y0, y), std::max(box.x1, x), std::max(box.y1, y)},
                 component.pixels + 1};
    pending.insert(pending.end(), {{x - 1, y}, {x + 1, y}, {x, y - 1}, {x, y + 1}});
  }
  return component;
}

}  // namespace

std::vector<Component> connected_components(Bitmap pixels) {
  const int row_words = words_per_row(pixels.size);
  std::vector<Component> components;
  std::vector<std::pair<int, int>> pending;
  for (int word = 0; word < word_count(pixels.size); ++word) {
    while (pixels.words[word] != 0) {
      const int x = word % row_words * word_bits + std::countr_zero(pixels.words[word]);
      components.push_back(take_component(pixels, x, word / row_words, pending));
    }
  }
  return components;
}

}  // namespace braggd::cpu
