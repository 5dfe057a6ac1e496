// Prepares the integration of one lattice on one frame.
#pragma once

#include <span>

#include "crystal/indexing/indexer.hpp"

namespace braggd {

/// Chooses the resolution limit and the spot shape for integrating a lattice on one frame. Both are estimated
/// from the spots that the lattice indexes.
IntegrationPlan plan_integration(const FoundLattice& lattice,
                                 std::span<const ReciprocalSpot> reciprocal_spots,
                                 std::span<const Spot> spots, const Experiment& experiment,
                                 std::int64_t frame);

}  // namespace braggd
