// Finds the scales and the error model of a problem, with a back end doing the sums.
#pragma once

#include <span>

#include "model/backend/scale_fitter.hpp"

namespace braggd {

struct ScaleFit {
  ScaleParameters parameters;
  ErrorModel errors;
};

/// `frame_counts` has one number for each sweep. Each of the `rounds` sets the weights afresh, fits the
/// scales, and then fits the error model.
ScaleFit fit_scales(const ScalingProblem& problem, std::span<const int> frame_counts, int rounds,
                    ScaleFitter& fitter);

}  // namespace braggd
