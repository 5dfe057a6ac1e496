// Fits the error model, which turns counting variances into variances that explain the observed scatter.
#pragma once

#include <algorithm>
#include <span>

#include "model/backend/scale_fitter.hpp"

namespace braggd {

struct CountedIntensity {
  float intensity{}, variance{};
  float per_count{};  // the intensity that one count gives; 0 if `variance` is not from counting alone

  /// The counting variance that the observation would have had if its intensity were `mean`. Weights from an
  /// observation's own counts would favour those that fell low, and so bias weak means downwards.
  [[nodiscard]] float variance_at(float mean) const {
    // An empirical cap on the gain in weight, for an observation that is far stronger than the mean.
    constexpr int largest_variance_drop = 8;
    // Integration assumes at least one count.
    const float background_variance = std::max(variance - per_count * std::max(intensity, per_count), 0.0F);
    return std::max(background_variance + per_count * mean, variance / largest_variance_drop);
  }
};

/// The mean intensity that a single count among all of a reflection's observations would give. No smaller
/// mean can be measured.
class OneCountMean {
 public:
  /// `per_count` is as in CountedIntensity, before it is divided by `scale`.
  void add(float per_count, float scale = 1) {
    counts_per_intensity_ += per_count > 0 ? scale / per_count : 0;
  }

  [[nodiscard]] bool exceeds(float mean) const {
    return counts_per_intensity_ > 0 && mean * counts_per_intensity_ < 1;
  }
  [[nodiscard]] float or_higher(float mean) const { return exceeds(mean) ? 1 / counts_per_intensity_ : mean; }

 private:
  float counts_per_intensity_{};
};

/// Refines `errors` until the deviations within each Friedel mate, and the differences between the mates,
/// have an r.m.s. of one sigma. `terms` gives the current scale of each of the problem's observations. For
/// the relation to XDS's a and b, see `total_variance` in consensus.hpp.
ErrorModel fit_error_model(const ScalingProblem& problem, std::span<const ObservationTerm> terms,
                           ErrorModel errors);

}  // namespace braggd
