// How many spots are saturated, and how much weaker the beam would have to be.
#pragma once

#include <span>

#include "model/results/spot.hpp"

namespace braggd {

struct OverloadCounts {
  std::int64_t spots{}, saturated{};
  /// Spots whose peak is above a quarter of the saturation value, or saturated.
  std::int64_t near_saturation{};

  void add(const OverloadCounts& more) {
    *this = {spots + more.spots, saturated + more.saturated, near_saturation + more.near_saturation};
  }

  /// The fraction of the spots that are saturated.
  [[nodiscard]] double share() const {
    return static_cast<double>(saturated) / static_cast<double>(std::max<std::int64_t>(spots, 1));
  }
  /// The factor on the transmission that would bring the saturated fraction down to `wanted`. It lies between
  /// 0.01 and 0.8. At least one spot must be saturated.
  [[nodiscard]] double factor_for(double wanted) const;
};

OverloadCounts count_overloads(std::span<const Spot> spots, std::uint32_t saturation);

}  // namespace braggd
