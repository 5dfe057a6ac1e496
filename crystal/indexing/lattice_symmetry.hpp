// The highest symmetry that a measured lattice allows, given how well it was measured.
#pragma once

#include <array>
#include <vector>

#include "model/lattice.hpp"

namespace braggd {

struct LatticeSymmetry {
  std::vector<Mat3> rotations;  // whole numbers, acting on fractional coordinates
  Mat3 a_matrix;                // the nearest that has this symmetry exactly
};

/// `a_matrix` belongs to a reduced cell, and `covariance` is that of its elements by columns.
LatticeSymmetry find_lattice_symmetry(const Mat3& a_matrix, const std::array<double, 81>& covariance);

}  // namespace braggd
