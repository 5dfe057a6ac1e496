#include "crystal/spots/hot_pixels.hpp"

#include <algorithm>

namespace braggd {

std::vector<Spot> unexplained_specks(std::vector<Spot> specks, std::span<const IndexedCrystal> crystals) {
  constexpr float reach_px = 2;
  // Specks come sorted by y, so each reflection meets only those in its own rows.
  const auto row = [](const Spot& speck) { return speck.centre.y; };
  for (const IndexedCrystal& crystal : crystals) {
    for (const Reflection& reflection : crystal.reflections) {
      auto speck = std::ranges::lower_bound(specks, reflection.centre.y - reach_px, {}, row);
      for (; speck != specks.end() && speck->centre.y < reflection.centre.y + reach_px; ++speck) {
        if (std::fabs(speck->centre.x - reflection.centre.x) < reach_px) speck->pixels = 0;
      }
    }
  }
  std::erase_if(specks, [](const Spot& speck) { return speck.pixels == 0; });
  return specks;
}

void HotPixelFinder::add(std::span<const Spot> specks) {
  ++frames_;
  for (const Spot& speck : specks) {
    Record& record = records_[{static_cast<int>(speck.centre.x), static_cast<int>(speck.centre.y)}];
    ++record.frames;
    record.saturated += speck.saturated ? 1 : 0;
    record.counts += speck.intensity;
    record.halo += speck.halo;
    record.background += speck.background;
  }
}

std::vector<std::pair<int, int>> HotPixelFinder::take_verdict() {
  constexpr int fewest_frames = 8;
  constexpr double faintest_real_halo = 0.08;  // of a spot's counts
  constexpr double halo_variance = 9;  // in backgrounds: eight pixels, and the error of the background
  if (frames_ < fewest_frames) return {};
  std::vector<std::pair<int, int>> hot;
  for (const auto& [pixel, record] : records_) {
    const double noise = std::sqrt(halo_variance * record.background + 1);
    const bool alone = record.saturated == record.frames
                           ? record.halo < 5 * noise
                           : record.halo + 2 * noise < faintest_real_halo * record.counts;
    if (alone && 4 * record.frames >= 3 * frames_) hot.push_back(pixel);
  }
  *this = {};
  return hot;
}

}  // namespace braggd
