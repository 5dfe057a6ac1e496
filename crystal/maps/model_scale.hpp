// Puts a model's structure factors on the scale of the data, and finds how far their phases can be trusted.
#pragma once

#include <span>
#include <vector>

#include "crystal/maps/amplitudes.hpp"
#include "crystal/maps/fourier.hpp"

namespace braggd {

struct ScaledModel {
  StructureFactors factors;
  double k_solvent{}, b_solvent{};  // electrons per cubic angstrom; square angstrom
};

/// F = k(d) exp(-h B* h / 4) (F_atoms + k_solvent exp(-b_solvent / 4 d^2) F_solvent), fitted to the working
/// reflections. `observed` is in order of resolution.
ScaledModel scale_model(std::span<const ObservedAmplitude> observed, const StructureFactors& atoms,
                        const StructureFactors& solvent, const CrystalSymmetry& symmetry);

/// The weights m and D of Read (1986), doi:10.1107/S0108767386099622.
struct PhaseWeight {
  float figure_of_merit{}, luzzati_d{};
};

/// Maximises the likelihood of the amplitudes in each resolution shell.
std::vector<PhaseWeight> phase_weights(std::span<const ObservedAmplitude> observed,
                                       const StructureFactors& model);

}  // namespace braggd
