#include "crystal/indexing/given_cell.hpp"

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"

namespace braggd {

namespace {

/// Whether `axes`, in terms of the conventional ones, are as conventional as those.
bool is_valid_setting(Bravais bravais, const Mat3& axes) {
  const auto is_an_axis = [](Vec3 v) { return is_whole(v, 0.01F) && std::fabs(norm(v) - 1) < 0.01F; };
  if (std::fabs(determinant(axes) - 1) > 0.01F) return false;
  switch (bravais) {
    case Bravais::aP: return true;
    case Bravais::mP: return is_an_axis(axes.b) && std::fabs(axes.b.y) > 0.5F;
    case Bravais::oC: return is_an_axis(axes.a) && is_an_axis(axes.b) && std::fabs(axes.c.z) > 0.5F;
    case Bravais::oP:
    case Bravais::oI:
    case Bravais::oF: return is_an_axis(axes.a) && is_an_axis(axes.b) && is_an_axis(axes.c);
    default: return false;
  }
}

}  // namespace

KnownCrystal crystal_from(const Cell& cell, const std::optional<std::string>& space_group) {
  constexpr double typed_strain = 0.0003;  // a cell is typed with few digits
  const Mat3 typed = axes_of(cell);
  const Mat3 a_matrix = dual(niggli_axes(space_group ? primitive_axes(cell, *space_group) : typed));
  LatticeClass symmetry = classify(a_matrix, {}, typed_strain);
  const Mat3 in_primitive = nearest_whole(transposed(a_matrix) * typed);
  if (is_valid_setting(symmetry.bravais, transposed(dual(symmetry.conventional_cb_op)) * in_primitive)) {
    symmetry.conventional_cb_op = in_primitive;
  }
  return {a_matrix, std::move(symmetry)};
}

}  // namespace braggd
