#pragma once

#include <vector>

#include "crystal/indexing/observation.hpp"

namespace braggd {

/// Removes the spots on those of ice's powder rings that the spots themselves show.
/// `observations` are sorted by resolution.
void remove_ice(std::vector<Observation>& observations);

}  // namespace braggd
