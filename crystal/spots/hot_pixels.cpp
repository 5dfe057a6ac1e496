#include "crystal/spots/hot_pixels.hpp"

#include <algorithm>

namespace braggd {

std::vector<Spot> unexplained_specks(std::vector<Spot> specks, std::span<const IndexedCrystal> crystals) {
  constexpr float reach_px = 2;  // in x and in y: allows for the error of a predicted position
  // Specks are sorted by y, so each reflection is compared only with the specks in nearby rows. A speck that
  // is explained is marked for removal by setting its `pixels` to 0.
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

std::vector<std::pair<int, int>> HotPixelFinder::take_hot_pixels() {
  constexpr int fewest_frames = 8;  // with fewer, one slowly passing reflection could look persistent
  /// Empirical: a real spot spills at least this fraction of its counts into its halo, the pixels around it.
  constexpr double faintest_real_halo = 0.08;
  // The halo's variance over one pixel's background: eight surrounding pixels, plus the background's error.
  constexpr double halo_variance = 9;
  // The halo must be below the limit by this much, so that noise masks no real spot.
  constexpr int margin_sigmas = 2;
  // A saturated pixel's counts are unknown, so its halo need only be insignificant.
  constexpr int saturated_halo_sigmas = 5;
  constexpr int least_quarters = 3;  // of the frames; not all four, since a hot pixel may flicker
  if (frames_ < fewest_frames) return {};
  std::vector<std::pair<int, int>> hot;
  for (const auto& [pixel, record] : records_) {
    // The 1 keeps the noise above zero where there is no background.
    const double noise = std::sqrt(halo_variance * record.background + 1);
    const bool is_isolated = record.saturated == record.frames
                                 ? record.halo < saturated_halo_sigmas * noise
                                 : record.halo + margin_sigmas * noise < faintest_real_halo * record.counts;
    if (is_isolated && 4 * record.frames >= least_quarters * frames_) hot.push_back(pixel);
  }
  *this = {};
  return hot;
}

}  // namespace braggd
