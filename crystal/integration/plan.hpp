#pragma once

#include <span>

#include "crystal/indexing/lattice_fit.hpp"

namespace braggd {

/// How far out to predict a lattice, and with what spot shape, judged from the spots that it indexes.
IntegrationPlan plan_integration(const LatticeFit& fit, std::span<const Observation> observations,
                                 std::span<const Spot> spots, const Geometry& geometry, Vec3 sweep);

}  // namespace braggd
