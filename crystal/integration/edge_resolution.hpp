// How far a detector records whole resolution rings.
#pragma once

#include "model/experiment/geometry.hpp"

namespace braggd {

/// The resolution at the detector edge nearest to the beam, in angstrom. It is 0 if the beam misses the
/// detector, because no resolution shell is then complete.
double edge_resolution(const Geometry& geometry);

}  // namespace braggd
