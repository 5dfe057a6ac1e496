#include "crystal/cell.hpp"

// Only one source file may include these: gemmi 0.5.7 defines a function in them that is not inline.
#include <gemmi/cellred.hpp>
#include <gemmi/twin.hpp>

namespace braggd {
namespace {

gemmi::Mat33 to_gemmi(const Mat3& m) {
  return {m.a.x, m.b.x, m.c.x, m.a.y, m.b.y, m.c.y, m.a.z, m.b.z, m.c.z};
}

template <class Rows>
Mat3 from_rows(const Rows& rows, float divisor) {
  const auto column = [&](int j) {
    return Vec3{static_cast<float>(rows[0][j]) / divisor, static_cast<float>(rows[1][j]) / divisor,
                static_cast<float>(rows[2][j]) / divisor};
  };
  return {column(0), column(1), column(2)};
}

Mat3 from_gemmi(const gemmi::Mat33& m) { return from_rows(m.a, 1); }
Mat3 from_gemmi(const gemmi::Op::Rot& rot) { return from_rows(rot, gemmi::Op::DEN); }

double angle_deg(Vec3 u, Vec3 v) { return degrees(std::atan2(norm(cross(u, v)), dot(u, v))); }

}  // namespace

Cell cell_of(const Mat3& axes) {
  return {norm(axes.a),
          norm(axes.b),
          norm(axes.c),
          angle_deg(axes.b, axes.c),
          angle_deg(axes.a, axes.c),
          angle_deg(axes.a, axes.b)};
}

Mat3 axes_of(const Cell& cell) { return from_gemmi(gemmi::UnitCell(cell).orth.mat); }

Mat3 niggli_axes(const Mat3& axes) {
  gemmi::GruberVector metric(to_gemmi(axes));
  metric.set_change_of_basis(gemmi::Op::identity());
  // Above float's rounding, so that right angles and equal edges are seen as such.
  const double epsilon = 1e-5 * std::pow(std::fabs(determinant(axes)), 2.0 / 3);
  metric.niggli_reduce(epsilon, 1000);
  const Mat3 reduced = axes * from_gemmi(metric.change_of_basis->rot);
  return determinant(reduced) < 0 ? reduced * -1 : reduced;
}

std::vector<Mat3> near_two_folds(const Mat3& reduced_axes, double widest_obliquity_deg) {
  std::vector<Mat3> rotations;
  for (const auto& [op, obliquity] :
       gemmi::find_lattice_2fold_ops(gemmi::UnitCell(cell_of(reduced_axes)), widest_obliquity_deg)) {
    rotations.push_back(from_gemmi(op.rot));
  }
  return rotations;
}

}  // namespace braggd
