#include "pipeline/frames/pixel_figures.hpp"

#include <algorithm>
#include <cmath>

#include "crystal/numerics/quantile.hpp"

namespace braggd {
namespace {

/// Floats were multiplied, to keep their precision as integers.
float units_per_count(const Frame& frame) {
  return frame.values == StoredValues::floats ? 1 / frame.value_scale : 1;
}

/// Whether the frame is too saturated for spots to be seen. Until a pixel is known to work, a value of all
/// ones there is read as a bad-pixel flag. A series that is saturated from its first frame therefore has no
/// background pixels at all.
bool is_blinded(const PixelTotals& totals) {
  return totals.saturated_pixels > totals.background_pixels || totals.background_pixels == 0;
}

}  // namespace

void count_spots(const Frame& frame, FoundSpots& found, FrameResult& result) {
  const PixelTotals& totals = found.totals;
  result.spots = std::move(found.spots);
  result.spots_no_ice = static_cast<int>(result.spots.size());
  for (Spot& spot : result.spots) {
    for (float* counts : {&spot.intensity, &spot.halo, &spot.background}) *counts *= units_per_count(frame);
    result.spot_intensity += spot.saturated ? 0 : spot.intensity;
  }
  if (!result.spots.empty()) {
    constexpr float min_variance_px2 = 1.0F;  // a one-pixel spot has no measurable width
    const auto variance = [](const Spot& spot) { return spot.shape.xx + spot.shape.yy; };
    result.spot_radius_px = std::sqrt(std::max(quantile(result.spots, 0.5, variance), min_variance_px2));
  }
  result.saturated_pixels = totals.saturated_pixels;
  result.blinded = is_blinded(totals);
  if (totals.background_pixels == 0) return;
  const double mean =
      static_cast<double>(totals.background_counts) / static_cast<double>(totals.background_pixels);
  result.background = (mean - frame.format.zero_level()) * units_per_count(frame);
}

RadialProfile radial_profile_of(const Frame& frame, std::span<const RadialSum> sums, RadialShells shells) {
  RadialProfile profile{shells};
  const float factor = unit_radial_weight * units_per_count(frame);
  for (const auto [counts, weight] : sums)
    profile.intensities.push_back(
        weight > 0 ? factor * static_cast<float>(counts) / static_cast<float>(weight) : NAN);
  return profile;
}

}  // namespace braggd
