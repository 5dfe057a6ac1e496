#include "crystal/symmetry/conventional_cell.hpp"

#include <algorithm>

#include <vector>

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {
namespace {

// Vectors in this file are whole multiples of the reduced axes, which floats hold exactly.

int lattice_points_in(const Mat3& cb_op) {
  return static_cast<int>(std::lround(std::fabs(determinant(cb_op))));
}
bool is_lattice_point(Vec3 vector) {
  constexpr float rounding = 0.01F;  // any other vector tested here misses by at least a third
  return is_whole(vector, rounding);
}

Mat3 right_handed_by_c(const Mat3& cb_op) {
  return determinant(cb_op) > 0 ? cb_op : Mat3{cb_op.a, cb_op.b, -cb_op.c};
}

class SettingFinder {
 public:
  SettingFinder(const Mat3& reduced_axes, std::span<const Mat3> rotations)
      : reduced_axes_(reduced_axes), rotations_(rotations) {}

  [[nodiscard]] ConventionalSetting monoclinic() const {
    const Mat3& two_fold = rotation_of_order(2);
    Vec3 b = axis_of(two_fold);
    const std::vector<Vec3> plane = vectors_reversed_by(two_fold);
    const auto centring = std::ranges::find_if(plane, [&](Vec3 v) { return is_lattice_point((v + b) / 2); });
    const bool centred = centring != plane.end();
    const Vec3 a = centred ? *centring : plane.front();
    Vec3 c = *std::ranges::find_if(plane, [&](Vec3 v) {
      return lattice_points_in({a, b, v}) == (centred ? 2 : 1);
    });
    if (dot(reduced_axes_ * a, reduced_axes_ * c) > 0) c = -c;
    if (determinant({a, b, c}) < 0) b = -b;
    return {centred ? Bravais::mC : Bravais::mP, {a, b, c}};
  }

  [[nodiscard]] ConventionalSetting orthorhombic() const {
    const std::vector<Vec3> directions = axes_of_order(2);
    for (const Mat3& cb_op : {Mat3{directions[0], directions[1], directions[2]},
                              Mat3{directions[0], directions[2], directions[1]},
                              Mat3{directions[1], directions[2], directions[0]}}) {
      if (lattice_points_in(cb_op) == 2 && is_lattice_point((cb_op.a + cb_op.b) / 2)) {
        return {Bravais::oC, right_handed_by_c(cb_op)};
      }
    }
    return by_centring({directions[0], directions[1], directions[2]}, Bravais::oP, Bravais::oI, Bravais::oF);
  }

  [[nodiscard]] ConventionalSetting tetragonal() const {
    const Mat3 cb_op = about_unique_axis(4);
    return {lattice_points_in(cb_op) == 1 ? Bravais::tP : Bravais::tI, cb_op};
  }

  [[nodiscard]] ConventionalSetting hexagonal() const {
    const Mat3 cb_op = about_unique_axis(3);
    if (lattice_points_in(cb_op) == 1) return {Bravais::hP, cb_op};
    const bool obverse = is_lattice_point(cb_op * Vec3{2, 1, 1} / 3);
    return {Bravais::hR, obverse ? cb_op : Mat3{-cb_op.a, -cb_op.b, cb_op.c}};
  }

  [[nodiscard]] ConventionalSetting cubic() const {
    const std::vector<Vec3> directions = axes_of_order(4);
    return by_centring({directions[0], directions[1], directions[2]}, Bravais::cP, Bravais::cI, Bravais::cF);
  }

 private:
  static ConventionalSetting by_centring(const Mat3& cb_op, Bravais primitive, Bravais body, Bravais faces) {
    const int points = lattice_points_in(cb_op);
    if (points == 1) return {primitive, right_handed_by_c(cb_op)};
    return {points == 2 ? body : faces, right_handed_by_c(cb_op)};
  }

  [[nodiscard]] const Mat3& rotation_of_order(int order) const {
    return *std::ranges::find(rotations_, order, order_of);
  }

  [[nodiscard]] std::vector<Vec3> shortest_first(std::vector<Vec3> vectors) const {
    std::ranges::stable_sort(vectors, {}, [&](Vec3 v) { return norm(reduced_axes_ * v); });
    return vectors;
  }

  [[nodiscard]] std::vector<Vec3> axes_of_order(int order) const {
    std::vector<Vec3> directions;
    for (const Mat3& rotation : rotations_) {
      if (order_of(rotation) != order) continue;
      const Vec3 axis = axis_of(rotation);
      if (std::ranges::none_of(directions, [&](Vec3 other) { return cross(axis, other) == Vec3{}; }))
        directions.push_back(axis);
    }
    return shortest_first(directions);
  }

  [[nodiscard]] std::vector<Vec3> vectors_reversed_by(const Mat3& two_fold) const {
    constexpr int reach = 3;  // a reduced cell's conventional axes need at most 2
    std::vector<Vec3> vectors;
    for (int h = 0; h <= reach; ++h) {
      for (int k = -reach; k <= reach; ++k) {
        for (int l = -reach; l <= reach; ++l) {
          const Vec3 vector = to_vector({h, k, l});
          if (vector != Vec3{} && two_fold * vector == -vector) vectors.push_back(vector);
        }
      }
    }
    return shortest_first(vectors);
  }

  /// Puts c along the rotation axis and a along the shortest two-fold axis at right angles to c. The rotation
  /// of a gives b.
  [[nodiscard]] Mat3 about_unique_axis(int order) const {
    const Mat3& rotation = rotation_of_order(order);
    const Vec3 c = axis_of(rotation);
    const std::vector<Vec3> two_folds = axes_of_order(2);
    const Vec3 a = *std::ranges::find_if(two_folds, [&](Vec3 axis) { return cross(axis, c) != Vec3{}; });
    return right_handed_by_c({a, rotation * a, c});
  }

  Mat3 reduced_axes_;
  std::span<const Mat3> rotations_;
};

}  // namespace

ConventionalSetting conventional_setting(const Mat3& reduced_axes, std::span<const Mat3> rotations) {
  const SettingFinder finder(reduced_axes, rotations);
  // The number of rotations identifies the lattice's point group: 2, 222, 422, 32, 622 or 432.
  switch (rotations.size()) {
    case 2: return finder.monoclinic();
    case 4: return finder.orthorhombic();
    case 8: return finder.tetragonal();
    case 6:
    case 12: return finder.hexagonal();
    case 24: return finder.cubic();
    default: return {Bravais::aP, nearest_whole(transposed(dual(reduced_axes)) * niggli_axes(reduced_axes))};
  }
}

}  // namespace braggd
