// Finding one lattice with no prior knowledge.
#pragma once

#include "crystal/indexing/indexer.hpp"
#include "crystal/indexing/orientations.hpp"

namespace braggd {

/// On a reduced cell.
std::optional<FoundLattice> index_de_novo(std::span<const ReciprocalSpot> reciprocal_spots,
                                          LatticeSearch& search, Search effort = Search::thorough);

/// Refines a basis, then moves to a smaller or a larger cell for as long as that is the likelier one.
std::optional<LatticeFit> settle_cell(const Mat3& axes, std::span<const ReciprocalSpot> reciprocal_spots);

FoundLattice classified(LatticeFit fit);

}  // namespace braggd
