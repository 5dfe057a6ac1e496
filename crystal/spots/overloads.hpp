// How many spots are saturated, and how much weaker the beam would have to be.
#pragma once

#include <span>

#include "model/results/spot.hpp"

namespace braggd {

struct OverloadCounts {
  std::int64_t spots{}, saturated{};
  std::int64_t nearly{};  // those that reach a quarter of the saturation value, or more

  void add(const OverloadCounts& more) {
    *this = {spots + more.spots, saturated + more.saturated, nearly + more.nearly};
  }

  [[nodiscard]] double share() const {
    return static_cast<double>(saturated) / static_cast<double>(std::max<std::int64_t>(spots, 1));
  }
  /// What to multiply the transmission by, for the share to fall to `wanted`.
  [[nodiscard]] double factor_for(double wanted) const;
};

OverloadCounts count_overloads(std::span<const Spot> spots, std::uint32_t saturation);

}  // namespace braggd
