// Searches for the orientation of a known unit cell.
#pragma once

#include <span>
#include <vector>

#include "model/backend/lattice_search.hpp"
#include "model/experiment/lattice.hpp"

namespace braggd {

/// A quick search tries a few directions of one axis, which is enough for a strong crystal.
enum class Search { quick, thorough };

/// Up to `wanted` different orientations of the crystal's axes, the likeliest first.
/// `scattering_vectors` are sorted by length.
std::vector<Mat3> find_orientations(std::span<const Vec3> scattering_vectors, const KnownCrystal& crystal,
                                    std::size_t wanted, Search effort, LatticeSearch& search);

}  // namespace braggd
