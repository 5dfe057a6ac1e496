// Takes the crystals that a file lists back to the form in which a running series stores them.
#pragma once

#include "model/results/listed_crystal.hpp"
#include "model/results/still.hpp"

namespace braggd {

/// Puts the crystal on a reduced cell, and appends it to the run, whose beam must be set. Returns false for a
/// crystal whose reflections are too few to show its centring.
bool add_listed_crystal(ListedCrystal crystal, StillsRun& run);

}  // namespace braggd
