// A frame's part in the test for a weak superlattice: integration between a lattice's reflections.
#pragma once

#include <span>
#include <vector>

#include "crystal/indexing/superlattice.hpp"
#include "model/backend/worker.hpp"

namespace braggd {

/// A lattice on one image of a lane, with its reflections.
struct IntegratedLattice {
  FoundLattice found;
  IntegrationPlan plan;
  std::vector<Reflection> reflections;
};

/// Integrates a bounded sample of the halves, thirds and quarters of the indices of the first plan, which
/// gave the `reflections`. Places that a reflection of any of the plans could reach are left out.
ProbeSums probe_fractions(std::span<const IntegrationPlan> plans, std::span<const Reflection> reflections,
                          Lane& lane, int image);

/// Of several lattices that have the same strong reflections, the one whose other reflections are strongest.
IntegratedLattice best_integrated(std::vector<IntegratedLattice> candidates);

}  // namespace braggd
