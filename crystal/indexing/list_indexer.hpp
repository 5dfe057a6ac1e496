// Indexes a list of spots whose header may be wrong, and refines the experiment against the spots.
#pragma once

#include <optional>
#include <vector>

#include "crystal/indexing/geometry_fit.hpp"
#include "crystal/indexing/indexer.hpp"
#include "crystal/indexing/ring_centre.hpp"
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

/// A sector is a range of rotation whose spots share their systematic errors, as the spots of one still do.
constexpr double list_sector_deg = 5;

/// For each spot, the number of the range of rotation, `width_deg` wide, in which it lies.
std::vector<long> sectors_of(const SpotList& list, double width_deg);

/// The header is trusted first. Another geometry or rotation axis is taken only if it fits far better. The
/// images' `background` helps to find the beam, and may be null. Spots on the rings of `known_ice` are left
/// out, as are those on rings that the list itself shows.
std::optional<ListSolution> index_list(const SpotList& list, const Indexer& indexer, IceRings known_ice = {},
                                       const CountMap* background = nullptr);

}  // namespace braggd
