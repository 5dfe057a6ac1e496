// Measures a spot's centroid, intensity and shape from its connected pixels.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "crystal/numerics/radix_order.hpp"
#include "crystal/numerics/runs.hpp"
#include "crystal/spots/local_background.hpp"
#include "crystal/spots/threshold.hpp"
#include "model/experiment/panels.hpp"
#include "model/results/spot.hpp"

namespace braggd {

/// Spot pixels that are joined by their sides.
struct Component {
  PixelBox box;
  int pixels{};
};

/// A component of no more pixels than this is a speck, and may be a hot pixel.
constexpr int most_speck_pixels = 2;

/// Whether a component is a spot, or a speck that is bright enough to be a hot pixel.
BRAGGD_HD inline bool is_worth_measuring(const ImageView& image, const Component& component,
                                         SpotThresholds thresholds) {
  constexpr int longest_edge = 96;     // pixels: longer components are rings and streaks
  constexpr float faintest_speck = 8;  // photons: fainter specks are mostly Poisson noise
  const PixelBox box = component.box;
  if (component.pixels >= thresholds.fewest_pixels)
    return box.width() <= longest_edge && box.height() <= longest_edge;
  // A speck has one or two pixels, so two corners of its box cover it.
  return component.pixels > 0 && component.pixels <= most_speck_pixels &&
         std::max(counts_at(image, box.x0, box.y0), counts_at(image, box.x1, box.y1)) >=
             faintest_speck * thresholds.response.gain;
}

/// Fills in the spot's shape (its second moments) and halo (the net counts just outside it). The box is grown
/// by one pixel, to include the tails below the threshold.
template <class Team>
BRAGGD_HD Spot with_shape(const ImageView& image, const PixelBox& box, Spot spot) {
  Covariance moments;
  float total = 0;
  for_each_pixel<Team>(box.grown(1), [&](int x, int y) {
    if (!image.is_valid(x, y)) return;
    const float weight = counts_at(image, x, y) - spot.background;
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

/// A `Team` is the threads that share one spot: a warp on a GPU, and a single thread on the CPU.
template <class Team>
BRAGGD_HD Spot measure_spot(const ImageView& image, const Component& component) {
  const PixelBox box = component.box;
  constexpr int gap_px = 2;              // between the box and its background ring, to clear the spot's tails
  constexpr int ring_edge_px = 4;        // from the box: the ring is narrow, so that the background is local
  constexpr float least_weight = 0.01F;  // counts: keeps the centroid's denominator positive
  const auto in_ring = [&](int x, int y) { return !box.grown(gap_px).holds(x, y); };
  const float background = local_background<Team>(image, box.grown(ring_edge_px), in_ring).mean;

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
  Vec3 sums;  // of weight times x, weight times y, and weight
  for_each_pixel<Team>(box, [&](int x, int y) {
    if (!image.in_spot.at(x, y)) return;
    const float value =
        static_cast<float>(image.is_valid(x, y) ? image.value(x, y) : peak) - image.response.poisson_origin();
    sums = sums + Vec3{static_cast<float>(x - box.x0), static_cast<float>(y - box.y0), 1} *
                      std::max(value - background, least_weight);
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

/// Measures a spot by its own panel's pixels. The threshold's window may have reached into the array's next
/// panel, whose lower background makes plain pixels look strong. Such a spot is returned with no pixels.
template <class Team>
BRAGGD_HD Spot measure_on_panel(const ImageView& image, std::span<const Panel> panels,
                                const Component& component, SpotThresholds thresholds) {
  const PixelBox panel =
      panel_box_at(panels, {static_cast<float>(component.box.x0), static_cast<float>(component.box.y0)});
  Spot spot = measure_spot<Team>(on_panel(image, panel), component);
  if (!panels.empty() && !panel.holds(component.box.grown(window_radius)) &&
      spot.intensity < static_cast<float>(spot.pixels) * thresholds.strong_sigmas *
                           std::sqrt(thresholds.response.gain * std::max(spot.background, 0.0F)))
    spot.pixels = 0;
  return spot;
}

/// Sorts the measured components by y and then x, and lists the spots and the specks among them.
inline void sort_into_spots_and_specks(std::span<const Spot> unsorted, SpotThresholds thresholds,
                                       FoundSpots& found) {
  const auto by_y = [](const Spot& each) { return radix_key(each.centre.y); };
  std::vector<Spot> measured = radix_sorted(unsorted, by_y);
  for_each_run(std::span(measured), by_y, [](std::span<Spot> row) {
    std::ranges::sort(row, {}, [](const Spot& each) { return std::pair(each.centre.x, each.pixels); });
  });
  found.spots.reserve(measured.size());
  for (const Spot& spot : measured) {
    if (spot.pixels >= thresholds.fewest_pixels) found.spots.push_back(spot);
    if (spot.pixels > 0 && spot.pixels <= most_speck_pixels) found.specks.push_back(spot);
  }
}

}  // namespace braggd
