// Takes a rotation's results back to the observations that its merge began from.
#pragma once

#include <span>

#include "model/results/integrated.hpp"

namespace braggd {

Dataset dataset_of(std::span<const IntegratedSweep> sweeps, const MakeStore& make_store);

}  // namespace braggd
