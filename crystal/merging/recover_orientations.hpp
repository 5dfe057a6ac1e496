// Recovers a crystal's orientation from the rotation angles at which its reflections were observed. Programs
// disagree about the orientation in an MTZ file's batch headers, and some leave it out.
#pragma once

#include "model/results/observation.hpp"

namespace braggd {

/// Orients each sweep that has only a cell, provided that its rotation angles are known and its observations
/// fit them.
void recover_orientations(Dataset& dataset);

}  // namespace braggd
