// The basis functions of the absorption surface.
#pragma once

#include "model/backend/scale_fitter.hpp"

namespace braggd {

/// The real spherical harmonics of a unit vector, each with a mean square of 1 over the sphere. Y(l, m) is at
/// position l^2 + l + m - 1. The constant, l = 0, is left out, since the frames' scales supply it.
Surface harmonics_of(Vec3 direction);

}  // namespace braggd
