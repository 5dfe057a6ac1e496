// Indexes a list of spots whose header may be wrong, and refines the experiment against the spots.
#pragma once

#include <optional>
#include <vector>

#include "crystal/indexing/geometry_fit.hpp"
#include "crystal/indexing/indexer.hpp"
#include "model/results/snapshot.hpp"

namespace braggd {

/// How an experiment differs from its header.
struct RefinedExperiment {
  Experiment stated;  // the header, but with the rotation axis that was found
  GeometryFit fit;

  [[nodiscard]] Experiment experiment() const { return corrected(stated, fit.correction); }
};

struct ListSolution {
  RefinedExperiment refined;
  std::vector<ReciprocalSpot> reciprocal_spots;  // in the refined experiment, without ice
  std::vector<FoundLattice> lattices;            // strongest first; never empty
};

/// The header is trusted first. Other rotation axes and beam centres are taken only if they fit far better.
/// Spots on the rings of `known_ice` are left out, as are those on rings that the list itself shows.
std::optional<ListSolution> index_list(const SpotList& list, const Indexer& indexer, IceRings known_ice = {});

}  // namespace braggd
