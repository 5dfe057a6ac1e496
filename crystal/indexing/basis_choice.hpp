#pragma once

#include <span>
#include <vector>

#include "support/vector.hpp"

namespace braggd {

/// Up to `wanted` triples of `rows` that span different lattices, the likeliest first.
std::vector<Mat3> choose_bases(std::span<const Vec3> rows, std::span<const Vec3> scattering_vectors,
                               std::size_t wanted);

}  // namespace braggd
