// Finds the scales and the error model. A ScaleFitter does the sums over observations, on the CPU or a GPU.
#pragma once

#include <span>

#include "model/backend/scale_fitter.hpp"

namespace braggd {

struct ScaleFit {
  ScaleParameters parameters;
  ErrorModel errors;
};

/// `frame_counts` has one number for each sweep, and `surface_owners` the first sweep that has its absorption
/// surface. Each of the `rounds` sets the weights afresh, fits the scales, and then fits the error model.
ScaleFit fit_scales(const ScalingProblem& problem, std::span<const int> frame_counts,
                    std::span<const int> surface_owners, int rounds, ScaleFitter& fitter);

}  // namespace braggd
