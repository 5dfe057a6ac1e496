// Chooses candidate unit cells from the real-space lattice vectors that the direction search found.
#pragma once

#include <span>
#include <vector>

#include "support/vector.hpp"

namespace braggd {

/// Returns up to `wanted` sets of axes, the likeliest first. Each is a triple of `rows`, which are real-space
/// lattice vectors in angstrom. A triple that lies in the lattice of a better triple is left out.
std::vector<Mat3> choose_bases(std::span<const Vec3> rows, std::span<const Vec3> scattering_vectors,
                               std::size_t wanted);

}  // namespace braggd
