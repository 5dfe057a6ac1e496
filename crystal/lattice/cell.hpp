// Unit cells: conversion to and from axes, comparison, and Niggli reduction. Axes are the real-space a, b and
// c as columns, in angstrom. A change of basis, `cb_op`, gives the new axes as axes * cb_op.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/experiment/lattice.hpp"

namespace braggd {

Cell cell_of(const Mat3& axes);

/// The axes with a along x, and b in the xy plane.
Mat3 axes_of(const Cell& cell);

/// Throws InputError if the space group is not known, or the cell does not suit it.
Mat3 primitive_axes(const Cell& cell, const std::string& space_group);

/// The A matrix of the same crystal after a change of basis.
inline Mat3 a_matrix_in_basis(const Mat3& a_matrix, const Mat3& cb_op) {
  return dual(dual(a_matrix) * cb_op);
}

/// Whether edges differ by less than `tolerance` of their length, and angles by less than that in radians.
bool is_similar_cell(const Mat3& axes, const Mat3& others, float tolerance);

/// Returns the right-handed axes of the lattice of `axes` whose cell is closest to the cell of `model`. Empty
/// if no cell is within `tolerance`. `axes` must be reduced, or nearly so.
std::optional<Mat3> matching_axes(const Mat3& axes, const Mat3& model, float tolerance);

/// Whether two sets of axes span the same points, each axis within `tolerance` of its length.
bool is_same_lattice(const Mat3& axes, const Mat3& others, float tolerance);

/// The right-handed Niggli axes of the same lattice.
Mat3 niggli_axes(const Mat3& axes);

/// The Niggli axes of a lattice that is reported on its conventional cell.
Mat3 reduced_axes_of(const Lattice& lattice);

/// The two-fold rotations that a reduced cell nearly has, acting on fractional coordinates
/// (Le Page 1982, doi:10.1107/S0021889882011959).
std::vector<Mat3> near_two_folds(const Mat3& reduced_axes, double widest_obliquity_deg);

}  // namespace braggd
