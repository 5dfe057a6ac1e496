// Fits a model to amplitudes as rigid bodies. The slope of the difference map at each atom gives the gradient
// of the least-squares target (Agarwal 1978, doi:10.1107/S0567739478001618), so a cycle costs two or three
// FFTs, however many bodies there are.
#pragma once

#include <span>
#include <vector>

#include "crystal/maps/amplitudes.hpp"
#include "crystal/symmetry/crystal_symmetry.hpp"
#include "model/experiment/reference.hpp"

namespace braggd {

/// Moves the whole model at low resolution, and then each chain. A body may also swell or shrink evenly,
/// because an error in the distance or the wavelength scales the cell. `observed` is in order of resolution,
/// and its free reflections are not used.
std::vector<ModelAtom> fit_rigid_bodies(std::vector<ModelAtom> atoms, const CrystalSymmetry& symmetry,
                                        std::span<const ObservedAmplitude> observed);

Vec3 centre_of(std::span<const ModelAtom> atoms);

/// In angstrom, between two placings of the same atoms.
double rms_distance(std::span<const ModelAtom> first, std::span<const ModelAtom> second);

}  // namespace braggd
