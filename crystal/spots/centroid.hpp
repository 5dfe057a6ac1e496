// From a connected set of spot pixels to a spot.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "crystal/spots/image_view.hpp"
#include "model/results/spot.hpp"

namespace braggd {

/// Spot pixels that are joined by their sides.
struct Component {
  PixelBox box;
  int pixels{};
};

/// Smaller ones are noise, hot pixels and cosmic rays.
constexpr int fewest_spot_pixels = 3;

/// Whether it is a spot, or a speck that is bright enough to be a hot pixel. Larger ones are rings and
/// streaks.
BRAGGD_HD inline bool is_worth_measuring(const ImageView& image, const Component& component) {
  constexpr int longest_edge = 96;
  constexpr std::uint32_t faintest_speck = 8;
  const PixelBox box = component.box;
  if (component.pixels >= fewest_spot_pixels)
    return box.width() <= longest_edge && box.height() <= longest_edge;
  return component.pixels > 0 &&
         std::max(image.value(box.x0, box.y0), image.value(box.x1, box.y1)) >= faintest_speck;
}

/// Adds the shape and the halo, from a pixel beyond the box to catch what the threshold cut off.
template <class Team>
BRAGGD_HD Spot with_shape(const ImageView& image, const PixelBox& box, Spot spot) {
  Covariance moments;
  float total = 0;
  for_each_pixel<Team>(box.grown(1), [&](int x, int y) {
    if (!image.is_valid(x, y)) return;
    const float weight = static_cast<float>(image.value(x, y)) - spot.background;
    const float dx = static_cast<float>(x) + 0.5F - spot.centre.x;
    const float dy = static_cast<float>(y) + 0.5F - spot.centre.y;
    moments = {moments.xx + weight * dx * dx, moments.xy + weight * dx * dy, moments.yy + weight * dy * dy};
    total += weight;
  });
  total = Team::sum(total);
  spot.halo = total - spot.intensity;
  total = std::max(total, 1.0F);
  spot.shape = {Team::sum(moments.xx) / total, Team::sum(moments.xy) / total, Team::sum(moments.yy) / total};
  return spot;
}

template <class Team>
BRAGGD_HD Spot measure_spot(const ImageView& image, const Component& component) {
  const PixelBox box = component.box;
  const auto in_ring = [&](int x, int y) { return !box.grown(2).holds(x, y); };
  const float background = local_background<Team>(image, box.grown(4), in_ring).mean;

  std::uint32_t peak = 0;
  int saturated = 0;
  for_each_pixel<Team>(box, [&](int x, int y) {
    if (!image.in_spot.at(x, y)) return;
    if (image.is_valid(x, y)) {
      peak = std::max(peak, image.value(x, y));
    } else {
      ++saturated;
    }
  });
  peak = Team::max(peak);

  // A saturated pixel weighs as much as the brightest valid one. Its true value is unknown, and a
  // dead pixel that is taken for saturated must not drag the centroid to itself.
  Vec3 sums;
  for_each_pixel<Team>(box, [&](int x, int y) {
    if (!image.in_spot.at(x, y)) return;
    const auto value = static_cast<float>(image.is_valid(x, y) ? image.value(x, y) : peak);
    sums = sums + Vec3{static_cast<float>(x - box.x0), static_cast<float>(y - box.y0), 1} *
                      std::max(value - background, 0.01F);
  });
  const float intensity = Team::sum(sums.z);
  const PixelPosition centre{static_cast<float>(box.x0) + 0.5F + Team::sum(sums.x) / intensity,
                             static_cast<float>(box.y0) + 0.5F + Team::sum(sums.y) / intensity};
  return with_shape<Team>(image, box,
                          {.centre = centre,
                           .intensity = intensity,
                           .background = background,
                           .pixels = component.pixels,
                           .saturated = Team::sum(saturated) > 0});
}

/// Sorts what was measured by position, and parts the specks from the spots.
inline void file_spots(std::vector<Spot> measured, FoundSpots& found) {
  std::sort(measured.begin(), measured.end(), [](const Spot& a, const Spot& b) {
    return std::tie(a.centre.y, a.centre.x, a.pixels) < std::tie(b.centre.y, b.centre.x, b.pixels);
  });
  for (const Spot& spot : measured)
    (spot.pixels < fewest_spot_pixels ? found.specks : found.spots).push_back(spot);
}

}  // namespace braggd
