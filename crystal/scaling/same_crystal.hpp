// Recognises sweeps of one crystal by its orientation on the goniometer.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "crystal/symmetry/point_groups.hpp"
#include "model/results/observation.hpp"

namespace braggd {

/// The rotation of the lattice that gives `sweep` the indices that `other` has for the same reflections of
/// the same crystal. Empty if the crystals lie differently on their goniometers, or if either's mount is not
/// known. The A matrices and `lattice` must be on the same axes.
std::optional<Mat3> same_crystal_rotation(const Sweep& sweep, const Sweep& other, const PointGroup& lattice);

/// For each sweep, the first that has the same crystal at the same wavelength, and so the same absorption.
std::vector<int> absorption_owners(std::span<const Sweep> sweeps);

}  // namespace braggd
