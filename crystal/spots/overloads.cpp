#include "crystal/spots/overloads.hpp"

#include <algorithm>

namespace braggd {

/// A saturated spot does not say how high it is, so the trend of those just below is carried on, as a power
/// law. Wilson's distribution falls off ever faster, so the law is taken twice as steep as it starts.
double OverloadCounts::factor_for(double wanted) const {
  const double slope =
      std::max(std::log(static_cast<double>(nearly) / static_cast<double>(saturated)) / std::log(4), 0.25);
  return std::clamp(std::pow(wanted / share(), 1 / (2 * slope)), 0.01, 0.8);
}

OverloadCounts count_overloads(std::span<const Spot> spots, std::uint32_t saturation) {
  const auto is_nearly = [&](const Spot& spot) {
    const float area = 2 * std::numbers::pi_v<float> *
                       std::sqrt(std::max(spot.shape.xx * spot.shape.yy - square(spot.shape.xy), 0.0F));
    return spot.saturated || 4 * spot.intensity / std::max(area, 1.0F) > static_cast<float>(saturation);
  };
  return {std::ssize(spots), std::ranges::count_if(spots, &Spot::saturated),
          std::ranges::count_if(spots, is_nearly)};
}

}  // namespace braggd
