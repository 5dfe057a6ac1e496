// Fits the error model, which turns counting variances into variances that explain the observed scatter.
#pragma once

#include <span>

#include "model/backend/scale_fitter.hpp"

namespace braggd {

/// Refines `errors` until the deviations within each Friedel mate, and the differences between the mates,
/// have an r.m.s. of one sigma. `terms` gives the current scale of each of the problem's observations. For
/// the relation to XDS's a and b, see `total_variance` in consensus.hpp.
ErrorModel fit_error_model(const ScalingProblem& problem, std::span<const ObservationTerm> terms,
                           ErrorModel errors);

}  // namespace braggd
