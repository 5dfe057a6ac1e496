// From the direction search's peaks to accurate lattice vectors.
#pragma once

#include <span>
#include <vector>

#include "model/backend/lattice_search.hpp"

namespace braggd {

/// Likely direct lattice vectors in angstrom, best first. `scattering_vectors` are sorted by length;
/// the first `searched` go into the direction search, and all sharpen what it finds.
std::vector<Vec3> find_row_vectors(std::span<const Vec3> scattering_vectors, std::size_t searched,
                                   float longest, LatticeSearch& search);

/// The search's highest peaks as they are. Sharpening would assume that the origin is where it should be.
std::vector<Vec3> rough_row_vectors(std::span<const Vec3> scattering_vectors, LatticeSearch& search);

/// Up to `wanted` separate and sharpened unit vectors, from the highest of the `scores` that an axis of
/// this length got along the search's directions.
std::vector<Vec3> best_axis_directions(std::span<const Vec3> scattering_vectors, std::span<const int> scores,
                                       float length, std::size_t wanted);

}  // namespace braggd
