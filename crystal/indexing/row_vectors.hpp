// Refines the peaks of the direction search into accurate real-space lattice vectors, which are called rows.
#pragma once

#include <span>
#include <vector>

#include "model/backend/lattice_search.hpp"

namespace braggd {

/// Returns likely real-space lattice vectors in angstrom, best first. `scattering_vectors` are sorted by
/// length. The first `searched` go into the direction search, and all are used to refine its peaks.
std::vector<Vec3> find_row_vectors(std::span<const Vec3> scattering_vectors, std::size_t searched,
                                   float longest, LatticeSearch& search);

/// Returns the highest peaks without refining them, because refinement assumes that the beam centre is right.
/// Here and below, `scattering_vectors` must be sorted by length, and not empty.
std::vector<Vec3> rough_row_vectors(std::span<const Vec3> scattering_vectors, LatticeSearch& search);

/// Returns up to `wanted` distinct, refined unit vectors for a cell axis of `length` angstrom. `scores` say
/// how well that axis fits along each of `search_directions()`.
std::vector<Vec3> best_axis_directions(std::span<const Vec3> scattering_vectors, std::span<const int> scores,
                                       float length, std::size_t wanted);

}  // namespace braggd
