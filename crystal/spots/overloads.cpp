#include "crystal/spots/overloads.hpp"

#include <algorithm>

namespace braggd {
namespace {

/// A spot is near saturation if a beam this many times stronger would saturate it.
constexpr int near_saturation_factor = 4;

}  // namespace

/// A saturated spot's true height is unknown. The number of spots above a given height is therefore
/// extrapolated as a power law, from the spots near saturation. Wilson's distribution falls off ever faster,
/// so the law is taken to be steeper than its measured slope.
double OverloadCounts::factor_for(double wanted) const {
  constexpr int steepening = 2;
  constexpr double least_slope = 0.25;   // for when hardly any spots lie just below saturation
  constexpr double least_factor = 0.01;  // the extrapolation is not trusted any further
  constexpr double most_factor = 0.8;    // a smaller change is not worth making
  const double slope =
      std::max(std::log(static_cast<double>(near_saturation) / static_cast<double>(saturated)) /
                   std::log(near_saturation_factor),
               least_slope);
  return std::clamp(std::pow(wanted / share(), 1 / (steepening * slope)), least_factor, most_factor);
}

OverloadCounts count_overloads(std::span<const Spot> spots, std::uint32_t saturation) {
  const auto is_near_saturation = [&](const Spot& spot) {
    // A Gaussian spot's peak height is its intensity over this area, in pixels.
    const float area = 2 * std::numbers::pi_v<float> *
                       std::sqrt(std::max(spot.shape.xx * spot.shape.yy - square(spot.shape.xy), 0.0F));
    return spot.saturated ||
           near_saturation_factor * spot.intensity / std::max(area, 1.0F) > static_cast<float>(saturation);
  };
  return {std::ssize(spots), std::ranges::count_if(spots, &Spot::saturated),
          std::ranges::count_if(spots, is_near_saturation)};
}

}  // namespace braggd
