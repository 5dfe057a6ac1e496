// The highest symmetry that a measured lattice allows, given how well it was measured.
#pragma once

#include <array>
#include <vector>

#include "model/experiment/lattice.hpp"

namespace braggd {

/// Errors that the covariance does not know of strain a cell by about this much, however many spots there
/// are: with a header's geometry, with one refined against a thin slice, and against a sweep.
constexpr double header_strain = 0.002;
constexpr double slice_strain = 0.001;
constexpr double sweep_strain = 0.0003;

/// `a_matrix` belongs to a cell that is reduced, or nearly. `covariance` is that of its elements by columns.
LatticeClass classify(const Mat3& a_matrix, const std::array<double, 81>& covariance, double strain);

/// The likeliest A matrix that has the symmetry exactly.
Mat3 symmetrised(const Mat3& a_matrix, const std::array<double, 81>& covariance,
                 const LatticeClass& symmetry);

}  // namespace braggd
