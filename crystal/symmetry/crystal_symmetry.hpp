// A cell with its space group, and what the two say about a reflection.
#pragma once

#include <gemmi/unitcell.hpp>
#include <string>
#include <vector>

#include "crystal/symmetry/point_groups.hpp"
#include "model/experiment/gemmi_types.hpp"

namespace braggd {

class CrystalSymmetry {
 public:
  /// Throws InputError if the space group is not known.
  CrystalSymmetry(const Cell& cell, const std::string& space_group);

  struct InAsu {
    Miller index;
    int friedel_sign{};  // 0 for I(+), and 1 for I(-)
  };
  [[nodiscard]] InAsu to_asu(Miller index) const;

  [[nodiscard]] double inverse_d(Miller index) const {
    return std::sqrt(cell_.calculate_1_d2(to_gemmi(index)));
  }
  /// The limits are in angstrom, and include a reflection that lies on one of them.
  [[nodiscard]] bool is_within(Miller index, double d_max, double d_min) const;
  [[nodiscard]] bool is_centric(Miller index) const {
    return operations_.is_reflection_centric(to_gemmi(index));
  }
  [[nodiscard]] bool is_absent(Miller index) const {
    return operations_.is_systematically_absent(to_gemmi(index));
  }
  [[nodiscard]] Orbit orbit_of(Miller index) const { return orbits_.of(index); }
  /// The asymmetric unit's reflections to `d_min` angstrom, by index, without systematic absences.
  [[nodiscard]] std::vector<Miller> unique_reflections(double d_min) const;

  /// Whether a change of basis takes this point group to the other's.
  [[nodiscard]] bool has_rotations_of(const CrystalSymmetry& other, const Mat3& cb_op) const;
  /// Whether it also takes these systematic absences to the other's, as between enantiomorphs.
  [[nodiscard]] bool has_symmetry_of(const CrystalSymmetry& other, const Mat3& cb_op) const;

  [[nodiscard]] const gemmi::UnitCell& cell() const { return cell_; }
  [[nodiscard]] const gemmi::SpaceGroup& group() const { return *group_; }
  [[nodiscard]] const gemmi::GroupOps& operations() const { return operations_; }
  [[nodiscard]] const PointGroup& rotations() const { return rotations_; }
  [[nodiscard]] Mat3 axes() const { return from_gemmi(cell_.orth.mat); }
  /// The Niggli axes of the lattice, in the frame of `axes`.
  [[nodiscard]] Mat3 reduced_axes() const;

 private:
  gemmi::UnitCell cell_;
  const gemmi::SpaceGroup* group_;
  gemmi::GroupOps operations_;
  gemmi::ReciprocalAsu asu_;
  PointGroup rotations_;
  Orbits orbits_;
};

/// Rounds a change of basis between cells of any centring, whose elements are multiples of 1/2 or 1/3.
Mat3 rounded_cb_op(const Mat3& cb_op);

}  // namespace braggd
