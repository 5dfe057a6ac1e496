#include "crystal/lattice/cell.hpp"

// Only one source file may include these: gemmi 0.5.7 defines a function in them that is not inline.
#include <gemmi/cellred.hpp>
#include <gemmi/twin.hpp>
#include <map>

#include "crystal/numerics/rounding.hpp"
#include "model/experiment/gemmi_types.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

double angle_deg(Vec3 u, Vec3 v) { return degrees(std::atan2(norm(cross(u, v)), dot(u, v))); }

/// The largest difference between two cells: relative for edges, in radians for angles.
float cell_difference(const Mat3& axes, const Mat3& others) {
  const Cell first = cell_of(axes);
  const Cell second = cell_of(others);
  double largest = 0;
  for (int i = 0; i < 3; ++i) {
    largest = std::max({largest, std::fabs(first.at(i) / second.at(i) - 1),
                        radians(std::fabs(first.at(i + 3) - second.at(i + 3)))});
  }
  return static_cast<float>(largest);
}

/// The lattice vectors that are as long as `model`, as whole multiples of `axes`.
std::vector<Vec3> vectors_as_long_as(const Mat3& axes, Vec3 model, float tolerance) {
  constexpr int reach = 2;  // the axes are reduced, so larger multiples are not needed
  constexpr int width = 2 * reach + 1;
  std::vector<Vec3> found;
  for (int i = 0; i < width * width * width; ++i) {
    const Vec3 vector =
        to_vector({i / (width * width) - reach, i / width % width - reach, i % width - reach});
    if (std::fabs(norm(axes * vector) / norm(model) - 1) < tolerance) found.push_back(vector);
  }
  return found;
}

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

Mat3 primitive_axes(const Cell& cell, const std::string& space_group) {
  const gemmi::SpaceGroup* group = gemmi::find_spacegroup_by_name(space_group, cell[3], cell[5]);
  if (group == nullptr)
    throw InputError("'" + space_group + "' is not a space group; give one such as P43212 or 96");
  // Relative for edges, in radians for angles. It accepts a cell that was refined without symmetry
  // constraints.
  constexpr float symmetry_tolerance = 0.02F;
  const Mat3 axes = axes_of(cell);
  for (const gemmi::Op& op : group->operations().sym_ops) {
    if (!is_similar_cell(axes * from_gemmi(op.rot), axes, symmetry_tolerance))
      throw InputError("the cell does not suit space group " + space_group +
                       "; correct one, or leave one out");
  }
  return axes * from_gemmi(gemmi::centred_to_primitive(group->centring_type()));
}

bool is_similar_cell(const Mat3& axes, const Mat3& others, float tolerance) {
  return cell_difference(axes, others) < tolerance;
}

std::optional<Mat3> matching_axes(const Mat3& axes, const Mat3& model, float tolerance) {
  const std::vector<Vec3> second = vectors_as_long_as(axes, model.b, tolerance);
  const std::vector<Vec3> third = vectors_as_long_as(axes, model.c, tolerance);
  std::optional<Mat3> best;
  for (const Vec3 a : vectors_as_long_as(axes, model.a, tolerance)) {
    for (const Vec3 b : second) {
      for (const Vec3 c : third) {
        const Mat3 candidate = axes * Mat3{a, b, c};
        if (std::fabs(determinant({a, b, c})) != 1 || determinant(candidate) < 0 ||
            !is_similar_cell(candidate, model, tolerance))
          continue;
        tolerance = cell_difference(candidate, model);
        best = candidate;
      }
    }
  }
  return best;
}

bool is_same_lattice(const Mat3& axes, const Mat3& others, float tolerance) {
  const Mat3 cb_op = nearest_whole(transposed(dual(axes)) * others);
  const auto fits = [&](Vec3 in_axes, Vec3 other) {
    return norm(axes * in_axes - other) < tolerance * norm(other);
  };
  return std::fabs(determinant(cb_op)) == 1 && fits(cb_op.a, others.a) && fits(cb_op.b, others.b) &&
         fits(cb_op.c, others.c);
}

Mat3 niggli_axes(const Mat3& axes) {
  gemmi::GruberVector metric(to_gemmi(axes));
  metric.set_change_of_basis(gemmi::Op::identity());
  // The tolerance lies above float's rounding, so that right angles and equal edges are recognised.
  constexpr double relative_epsilon = 1e-5;
  constexpr int most_iterations = 1000;  // stops a reduction that cycles
  const double epsilon = relative_epsilon * std::pow(std::fabs(determinant(axes)), 2.0 / 3);
  metric.niggli_reduce(epsilon, most_iterations);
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

Mat3 reduced_axes_of(const Lattice& lattice) {
  constexpr float half = 0.5F, third = 1.0F / 3;
  const std::map<char, Mat3> to_primitive{
      {'P', identity()},
      {'C', {{half, half, 0}, {-half, half, 0}, {0, 0, 1}}},
      {'I', {{-half, half, half}, {half, -half, half}, {half, half, -half}}},
      {'F', {{0, half, half}, {half, 0, half}, {half, half, 0}}},
      {'R', {{2 * third, third, third}, {-third, third, third}, {-third, -2 * third, third}}}};
  return niggli_axes(dual(lattice.a_matrix) * to_primitive.at(name(lattice.bravais).back()));
}

}  // namespace braggd
