// How a crystal stood, from nothing but which reflections were seen at which angle. Programs disagree about
// the orientation in an MTZ file's batch headers, and some leave it out.
#pragma once

#include "model/results/observation.hpp"

namespace braggd {

/// Orients each sweep that is not yet, if its angles are known and its observations fit them.
void recover_orientations(Dataset& dataset);

}  // namespace braggd
