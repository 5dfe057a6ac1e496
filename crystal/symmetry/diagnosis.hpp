// Examines merged intensities for twinning, pseudo-symmetry, pseudo-translation and anisotropy.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "crystal/symmetry/choices.hpp"
#include "model/results/pathologies.hpp"

namespace braggd {

struct Diagnosis {
  Pathologies pathologies;
  /// The chosen symmetry's alternatives, and then the space groups that these findings leave in doubt.
  std::vector<std::string> alternatives;
};

/// `merged` has one observation for each unique reflection, on the reduced axes, systematic absences
/// included.
Diagnosis diagnose(std::span<const Observation> merged, const FoundSymmetry& symmetry);

}  // namespace braggd
