// Indexes a wide list sector by sector, for a crystal that drifts or a rotation axis that is a little off. No
// single orientation then fits all the spots.
#pragma once

#include <optional>

#include "crystal/indexing/list_indexer.hpp"

namespace braggd {

/// The relative error that systematic errors leave in a cell that is refined against this list.
double systematic_strain_of(const SpotList& list);

/// The few degrees of the list that have the most spots, or nothing if the list is no wider than that.
std::optional<SpotList> richest_wedge(const SpotList& list);

/// Follows the strongest lattice of that wedge, `seed`, through the list, and refines the geometry and the
/// cell against all of it. The solution's lattice has the mean cell, in the orientation of mid-sweep. The
/// drift is taken out of its reciprocal spots, so that this lattice fits them all.
std::optional<ListSolution> follow_list(const SpotList& list, const ListSolution& seed,
                                        const Indexer& indexer, IceRings known_ice);

}  // namespace braggd
