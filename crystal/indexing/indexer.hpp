// The indexing driver: from spots in reciprocal space to refined lattices.
#pragma once

#include <span>
#include <vector>

#include "crystal/indexing/lattice_fit.hpp"
#include "model/direction_search.hpp"

namespace braggd {

/// Lattices on reduced cells, strongest first. `observations` are sorted by resolution, lowest first.
std::vector<LatticeFit> find_lattices(std::span<const Observation> observations, DirectionSearch& search);

void sort_by_resolution(std::vector<Observation>& observations);

}  // namespace braggd
