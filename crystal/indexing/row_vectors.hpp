// Takes real-space lattice vectors from the searches over directions, where no basis is to be chosen.
#pragma once

#include <span>
#include <vector>

#include "model/backend/lattice_search.hpp"

namespace braggd {

/// Returns the highest peaks without refining them, because refinement assumes that the beam centre is right.
/// Here and below, `scattering_vectors` must be sorted by length, and not empty.
std::vector<Vec3> rough_row_vectors(std::span<const Vec3> scattering_vectors, LatticeSearch& search);

/// Returns up to `wanted` distinct, refined unit vectors for a cell axis of `length` angstrom. `scores` say
/// how well that axis fits along each of `search_directions()`.
std::vector<Vec3> best_axis_directions(std::span<const Vec3> scattering_vectors, std::span<const int> scores,
                                       float length, std::size_t wanted);

}  // namespace braggd
