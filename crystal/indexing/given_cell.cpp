#include "crystal/indexing/given_cell.hpp"

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"

namespace braggd {

namespace {

/// Whether `cb_op` leads from the conventional axes to another setting that convention allows equally.
bool is_valid_setting(Bravais bravais, const Mat3& cb_op) {
  // The elements should be small whole numbers or simple fractions, so this allows only for rounding errors.
  constexpr float rounding = 0.01F;
  const auto is_an_axis = [](Vec3 v) { return is_whole(v, rounding) && std::fabs(norm(v) - 1) < rounding; };
  if (std::fabs(determinant(cb_op) - 1) > rounding) return false;
  // A monoclinic cell must keep b as its unique axis, and a C-centred orthorhombic cell must keep c.
  switch (bravais) {
    case Bravais::aP: return true;
    case Bravais::mP: return is_an_axis(cb_op.b) && std::fabs(cb_op.b.y) > 0.5F;
    case Bravais::oC: return is_an_axis(cb_op.a) && is_an_axis(cb_op.b) && std::fabs(cb_op.c.z) > 0.5F;
    case Bravais::oP:
    case Bravais::oI:
    case Bravais::oF: return is_an_axis(cb_op.a) && is_an_axis(cb_op.b) && is_an_axis(cb_op.c);
    default: return false;
  }
}

}  // namespace

KnownCrystal crystal_from(const Cell& cell, const std::optional<std::string>& space_group) {
  constexpr double typed_strain = 0.0003;  // relative: the rounding error of a cell typed with few digits
  const Mat3 typed = axes_of(cell);
  const Mat3 a_matrix = dual(niggli_axes(space_group ? primitive_axes(cell, *space_group) : typed));
  LatticeClass symmetry = classify(a_matrix, {}, typed_strain);
  const Mat3 cb_op_to_typed = nearest_whole(transposed(a_matrix) * typed);
  if (is_valid_setting(symmetry.bravais, transposed(dual(symmetry.conventional_cb_op)) * cb_op_to_typed)) {
    symmetry.conventional_cb_op = cb_op_to_typed;
  }
  return {a_matrix, std::move(symmetry)};
}

}  // namespace braggd
