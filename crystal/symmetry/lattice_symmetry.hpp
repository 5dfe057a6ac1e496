// The highest symmetry that a measured lattice allows, given how well it was measured.
#pragma once

#include <array>
#include <vector>

#include "model/experiment/lattice.hpp"

namespace braggd {

/// The relative error of a cell that is due to systematic errors, which the covariance omits and more spots
/// do not reduce. The three values apply to a header's geometry, to a geometry refined against a thin slice,
/// and to one refined against a sweep. Empirical: smaller values miss true symmetry, and larger values accept
/// pseudo-symmetry.
constexpr double header_strain = 0.002;
constexpr double slice_strain = 0.001;
constexpr double sweep_strain = 0.0003;

/// Chooses the Bravais lattice. `a_matrix` must belong to a reduced or nearly reduced cell, and `covariance`
/// is the covariance of its elements, counted by columns.
LatticeClass classify(const Mat3& a_matrix, const std::array<double, 81>& covariance, double strain);

/// The likeliest A matrix that has the symmetry exactly.
Mat3 symmetrised(const Mat3& a_matrix, const std::array<double, 81>& covariance,
                 const LatticeClass& symmetry);

/// The standard deviations of that A matrix's conventional cell, with a sweep's systematic errors.
Cell cell_sigmas(const Mat3& a_matrix, const std::array<double, 81>& covariance,
                 const LatticeClass& symmetry);

}  // namespace braggd
