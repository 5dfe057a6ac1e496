#include "ingest/files/module_gaps.hpp"

#include <array>

namespace braggd {
namespace {

struct Tiling {
  ImageSize module, gap;  // in pixels
};

constexpr std::array<Tiling, 3> dectris_tilings{{
    {{487, 195}, {7, 17}},    // PILATUS
    {{1030, 514}, {10, 37}},  // EIGER
    {{1028, 512}, {12, 38}},  // EIGER2
}};

}  // namespace

Bitmap empty_module_gaps(ImageSize size, const std::uint32_t* pixels) {
  for (const Tiling& layout : dectris_tilings) {
    const ImageSize pitch{layout.module.width + layout.gap.width, layout.module.height + layout.gap.height};
    // A detector of this family is a whole number of modules, with no gap after the last.
    if (size.width % pitch.width != layout.module.width || size.height % pitch.height != layout.module.height)
      continue;
    Bitmap gaps = Bitmap::cleared(size);
    bool empty = true;
    for (int y = 0; y < size.height; ++y) {
      for (int x = y % pitch.height < layout.module.height ? layout.module.width : 0; x < size.width; ++x) {
        if (x % pitch.width < layout.module.width && y % pitch.height < layout.module.height) continue;
        gaps.set(x, y);
        empty &= static_cast<std::int32_t>(pixels[y * size.width + x]) <= 0;
      }
    }
    if (empty) return gaps;
  }
  return Bitmap::cleared(size);
}

}  // namespace braggd
