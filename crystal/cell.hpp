// Cells and their axes. `axes` are always direct ones, in angstrom.
#pragma once

#include <vector>

#include "model/lattice.hpp"

namespace braggd {

Cell cell_of(const Mat3& axes);

/// a along x, and b in the xy plane.
Mat3 axes_of(const Cell& cell);

/// The right-handed Niggli axes of the same lattice.
Mat3 niggli_axes(const Mat3& axes);

/// The two-fold rotations that a reduced cell nearly has, acting on fractional coordinates
/// (Le Page 1982, doi:10.1107/S0021889882011959).
std::vector<Mat3> near_two_folds(const Mat3& reduced_axes, double widest_obliquity_deg);

}  // namespace braggd
