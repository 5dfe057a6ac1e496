// Finds the scales and the error model of a problem, with a back end doing the sums.
#pragma once

#include <span>

#include "model/backend/scale_fitter.hpp"

namespace braggd {

struct ScaleFit {
  ScaleParameters parameters;
  ErrorModel errors;
};

/// `frame_counts` has one number for each sweep. The weights are set afresh in each of the `rounds`.
ScaleFit fit_scales(const ScalingProblem& problem, std::span<const int> frame_counts, int rounds,
                    ScaleFitter& fitter);

}  // namespace braggd
