// What Wilson's statistics give: amplitudes for weak and negative intensities, and the overall B factor.
#pragma once

#include <optional>
#include <span>

#include "crystal/symmetry/crystal_symmetry.hpp"
#include "model/results/finished.hpp"

namespace braggd {

enum class Centricity { acentric, centric };

/// The posterior mean and sigma of the amplitude, given the intensity that is expected at its resolution
/// (French and Wilson 1978, doi:10.1107/S0567739478001114).
Intensity french_wilson(Intensity measured, double expected, Centricity centricity);

/// Gives every measured intensity its amplitude.
void add_amplitudes(std::span<FinalReflection> reflections, const CrystalSymmetry& symmetry);

/// In square angstrom, for atoms in the proportions of a protein. Empty if the data end at too low a
/// resolution.
std::optional<double> wilson_b(std::span<const FinalReflection> reflections, const CrystalSymmetry& symmetry);

}  // namespace braggd
