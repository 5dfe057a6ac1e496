// From the direction search's peaks to accurate lattice vectors.
#pragma once

#include <span>
#include <vector>

#include "model/direction_search.hpp"

namespace braggd {

/// Likely direct lattice vectors in angstrom, best first. `scattering_vectors` are sorted by length;
/// the first `searched` go into the direction search, and all sharpen what it finds.
std::vector<Vec3> find_row_vectors(std::span<const Vec3> scattering_vectors, std::size_t searched,
                                   float longest, DirectionSearch& search);

}  // namespace braggd
