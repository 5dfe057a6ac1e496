// From finished data and a model to R factors, map coefficients and peaks. Nothing is refined but rigid
// bodies and scales.
#pragma once

#include "model/results/finished.hpp"

namespace braggd {

/// The data must be in the model's space group and indexing. Throws std::runtime_error if they are too few.
FirstMap first_map(const FinishedData& data, const Reference& model);

}  // namespace braggd
