#pragma once

#include <span>

#include "model/backend/scale_fitter.hpp"

namespace braggd {

/// Moves `errors` to where observations of one Friedel mate, and the mates themselves, differ by one sigma.
ErrorModel fit_error_model(const ScalingProblem& problem, std::span<const ObservationTerm> terms,
                           ErrorModel errors);

}  // namespace braggd
