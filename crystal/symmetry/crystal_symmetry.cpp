#include "crystal/symmetry/crystal_symmetry.hpp"

#include <algorithm>

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

/// Relative. Rounding must not put a reflection that lies on a limit, or one of its equivalents, outside it.
constexpr double limit_margin = 1e-6;

const gemmi::SpaceGroup* named_group(const std::string& name, const Cell& cell) {
  const gemmi::SpaceGroup* group = gemmi::find_spacegroup_by_name(name, cell[3], cell[5]);
  if (group == nullptr) throw InputError("'" + name + "' is not a space group");
  return group;
}

PointGroup rotations_among(const gemmi::GroupOps& operations) {
  PointGroup rotations;
  for (const gemmi::Op& op : operations.sym_ops) rotations.push_back(from_gemmi(op.rot));
  return rotations;
}

}  // namespace

CrystalSymmetry::CrystalSymmetry(const Cell& cell, const std::string& space_group)
    : cell_(cell),
      group_(named_group(space_group, cell)),
      operations_(group_->operations()),
      asu_(group_),
      rotations_(rotations_among(operations_)),
      orbits_(rotations_) {}

CrystalSymmetry::InAsu CrystalSymmetry::to_asu(Miller index) const {
  const auto [unique, isym] = asu_.to_asu(to_gemmi(index), operations_);
  return {from_gemmi(unique), 1 - isym % 2};
}

bool CrystalSymmetry::is_within(Miller index, double d_max, double d_min) const {
  const double length = inverse_d(index);
  return length * d_min < 1 + limit_margin && length * d_max > 1 - limit_margin;
}

std::vector<Miller> CrystalSymmetry::unique_reflections(double d_min) const {
  const auto highest = [&](double edge) { return static_cast<int>(edge / d_min) + 1; };
  const Miller last{highest(cell_.a), highest(cell_.b), highest(cell_.c)};
  std::vector<Miller> unique;
  for (int h = -last.h; h <= last.h; ++h) {
    for (int k = -last.k; k <= last.k; ++k) {
      for (int l = -last.l; l <= last.l; ++l) {
        const Miller index{h, k, l};
        if (asu_.is_in({h, k, l}) && index != Miller{} && is_within(index, INFINITY, d_min) &&
            !is_absent(index))
          unique.push_back(index);
      }
    }
  }
  return unique;
}

bool CrystalSymmetry::has_rotations_of(const CrystalSymmetry& other, const Mat3& cb_op) const {
  return rotations_.size() == other.rotations_.size() &&
         std::ranges::all_of(rotations_, [&](const Mat3& each) {
           return holds(other.rotations_, rounded_cb_op(in_terms_of(cb_op, each * cb_op)));
         });
}

bool CrystalSymmetry::has_symmetry_of(const CrystalSymmetry& other, const Mat3& cb_op) const {
  if (!has_rotations_of(other, cb_op)) return false;
  constexpr int reach = 4, width = 2 * reach + 1;  // any screw axis shows within its first four orders
  const Mat3 to_primitive = from_gemmi(gemmi::centred_to_primitive(group_->centring_type()));
  for (int i = 0; i < width * width * width; ++i) {
    const Miller index{i / (width * width) - reach, i / width % width - reach, i % width - reach};
    constexpr float rounding = 0.01F;  // an index that the centring forbids misses by a third or more
    if (orbit_of(index).epsilon > 1 && is_whole(project(to_primitive, to_vector(index)), rounding) &&
        is_absent(index) != other.is_absent(reindexed(index, cb_op)))
      return false;
  }
  return true;
}

Mat3 CrystalSymmetry::reduced_axes() const {
  return niggli_axes(axes() * from_gemmi(gemmi::centred_to_primitive(group_->centring_type())));
}

Mat3 rounded_cb_op(const Mat3& cb_op) {
  constexpr float sixths = 6;
  const auto rounded = [](Vec3 column) {
    const Vec3 whole = nearest_whole(column * sixths);
    return Vec3{whole.x / sixths, whole.y / sixths, whole.z / sixths};
  };
  return {rounded(cb_op.a), rounded(cb_op.b), rounded(cb_op.c)};
}

}  // namespace braggd
