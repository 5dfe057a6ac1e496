// Finds one lattice when no unit cell is known.
#pragma once

#include "crystal/indexing/indexer.hpp"
#include "crystal/indexing/orientations.hpp"

namespace braggd {

/// Returns the likeliest lattice, on its reduced cell. The spots must be sorted by resolution, lowest first,
/// and there must be at least one. A quick search uses only one selection of spots.
std::optional<FoundLattice> index_de_novo(std::span<const ReciprocalSpot> reciprocal_spots,
                                          LatticeSearch& search, Search effort = Search::thorough);

/// Refines a basis, then moves to a smaller or a larger cell for as long as the evidence improves. Empty if
/// the final lattice is not convincing.
std::optional<LatticeFit> settle_cell(const Mat3& axes, std::span<const ReciprocalSpot> reciprocal_spots,
                                      LatticeSearch& search);

/// The lattice that fits the spots best, if it clearly beats chance. It is not tested for the signs of a
/// wrong geometry, so it is only a start for refining the geometry.
std::optional<LatticeFit> rough_lattice(std::span<const ReciprocalSpot> reciprocal_spots,
                                        LatticeSearch& search);

/// Assigns the Bravais lattice, allowing for the strain that an unrefined geometry causes.
FoundLattice classified(LatticeFit fit);

}  // namespace braggd
