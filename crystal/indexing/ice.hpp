#pragma once

#include <vector>

#include "crystal/indexing/observation.hpp"
#include "model/snapshot.hpp"

namespace braggd {

/// Removes the spots on ice's powder rings: the `known` ones, and those that these spots themselves show,
/// which are returned. `observations` are sorted by resolution.
IceRings remove_ice(std::vector<Observation>& observations, IceRings known = {});

/// Whether a reflection that reaches `reach` either way from `inverse_d` touches any of the rings.
bool touches_ice_ring(float inverse_d, float reach);

}  // namespace braggd
