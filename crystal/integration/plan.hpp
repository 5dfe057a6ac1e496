#pragma once

#include <span>

#include "crystal/indexing/indexer.hpp"

namespace braggd {

/// How far out to predict a lattice on one frame, and with what spot shape, judged from the spots that it
/// indexes.
IntegrationPlan plan_integration(const FoundLattice& lattice,
                                 std::span<const ReciprocalSpot> reciprocal_spots,
                                 std::span<const Spot> spots, const Experiment& experiment,
                                 std::int64_t frame);

}  // namespace braggd
