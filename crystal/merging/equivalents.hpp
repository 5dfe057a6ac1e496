// Merging the observations of one unique reflection.
#pragma once

#include <span>
#include <vector>

#include "crystal/merging/statistics.hpp"

namespace braggd {

struct Equivalent {
  Observation observation;
  int friedel_sign{};  // 1 for the minus mate of an acentric reflection
};

/// Gives each its sigma by the error model, and takes the outliers out. Returns how many those were.
int weigh_and_reject(std::vector<Equivalent>& equivalents, const ErrorModel& errors);

/// `index` seeds the drawing of the halves.
Agreement agreement_of(std::span<const Equivalent> equivalents, Intensity mean, Miller index);

/// The weighted mean of those that pass `takes`.
template <class Takes>
Intensity mean_of(std::span<const Equivalent> equivalents, Takes takes) {
  double weights = 0;
  double sum = 0;
  for (const Equivalent& each : equivalents) {
    if (!takes(each)) continue;
    const double weight = 1 / square<double>(each.observation.sigma);
    weights += weight;
    sum += weight * each.observation.intensity;
  }
  return weights > 0
             ? Intensity{static_cast<float>(sum / weights), static_cast<float>(1 / std::sqrt(weights))}
             : Intensity{};
}

}  // namespace braggd
