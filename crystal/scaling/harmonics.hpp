// The basis functions of the absorption surface.
#pragma once

#include "model/backend/scale_fitter.hpp"

namespace braggd {

/// The real spherical harmonics of a unit vector, each with a mean square of 1 over the sphere.
Surface harmonics_of(Vec3 direction);

}  // namespace braggd
