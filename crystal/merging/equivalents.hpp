// Merging the observations of one unique reflection.
#pragma once

#include <span>
#include <vector>

#include "crystal/merging/statistics.hpp"

namespace braggd {

/// One scaled observation of a unique reflection.
struct Equivalent {
  Observation observation;
  int friedel_sign{};  // 0 for I(+), and 1 for I(-)
};

/// Removes the outliers, and gives each remaining observation its sigma from the error model.
void weigh_and_reject(std::vector<Equivalent>& equivalents, const ErrorModel& errors);

/// Whether two observations differ by more than their sigmas allow, which `weigh_and_reject` must have set.
bool pair_disagrees(std::span<const Equivalent> pair, const ErrorModel& errors);

/// `index` seeds the random split into half sets, so that the split is reproducible.
Agreement agreement_of(std::span<const Equivalent> equivalents, Intensity mean, Miller index);

/// The inverse-variance weighted mean of the observations that pass `is_included`.
template <class Filter>
Intensity mean_of(std::span<const Equivalent> equivalents, Filter is_included) {
  double weights = 0;
  double sum = 0;
  for (const Equivalent& each : equivalents) {
    if (!is_included(each)) continue;
    const double weight = 1 / square<double>(each.observation.sigma);
    weights += weight;
    sum += weight * each.observation.intensity;
  }
  return weights > 0
             ? Intensity{static_cast<float>(sum / weights), static_cast<float>(1 / std::sqrt(weights))}
             : Intensity{};
}

}  // namespace braggd
