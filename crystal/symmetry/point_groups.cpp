#include "crystal/symmetry/point_groups.hpp"

#include <algorithm>
#include <numeric>

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"

namespace braggd {

int order_of(const Mat3& rotation) {
  constexpr std::array order_by_trace{2, 3, 4, 6, 1};  // for traces of -1 to 3
  return order_by_trace.at(std::lround(rotation.a.x + rotation.b.y + rotation.c.z) + 1);
}

Vec3 axis_of(const Mat3& rotation) {
  Mat3 sum = identity();
  for (Mat3 power = rotation; power != identity(); power = power * rotation) sum = sum + power;
  const Miller along =
      nearest_index(std::max({sum.a, sum.b, sum.c}, [](Vec3 u, Vec3 v) { return norm(u) < norm(v); }));
  return nearest_whole(to_vector(along) / static_cast<float>(std::gcd(along.h, std::gcd(along.k, along.l))));
}

Mat3 inverse_rotation(const Mat3& rotation) { return nearest_whole(transposed(dual(rotation))); }

bool holds(const PointGroup& group, const Mat3& rotation) {
  return std::ranges::find(group, rotation) != group.end();
}

bool is_same_group(const PointGroup& first, const PointGroup& second) {
  return std::ranges::is_permutation(first, second);
}

PointGroup closure(const std::vector<Mat3>& generators) {
  constexpr std::size_t cubic_order = 24;
  PointGroup group{identity()};
  for (std::size_t i = 0; i < group.size(); ++i) {
    for (const Mat3& generator : generators) {
      if (const Mat3 product = group[i] * generator; !holds(group, product)) group.push_back(product);
    }
    if (group.size() > cubic_order) return {};
  }
  return group;
}

std::vector<Mat3> double_coset(const Mat3& rotation, const PointGroup& group) {
  std::vector<Mat3> members;
  for (const Mat3& middle : {rotation, inverse_rotation(rotation)}) {
    for (const Mat3& left : group) {
      if (holds(members, left * middle)) continue;
      for (const Mat3& right : group) members.push_back(left * middle * right);
    }
  }
  return members;
}

PointGroup lattice_group(const Mat3& reduced_axes, double widest_obliquity_deg) {
  std::vector<Mat3> generators;
  for (const Mat3& two_fold : near_two_folds(reduced_axes, widest_obliquity_deg)) {
    generators.push_back(two_fold);
    if (closure(generators).empty()) generators.pop_back();
  }
  return closure(generators);
}

std::vector<PointGroup> subgroups(const PointGroup& lattice) {
  std::vector<PointGroup> groups;
  // Every crystallographic group of proper rotations has at most two generators.
  for (const Mat3& first : lattice) {
    for (const Mat3& second : lattice) {
      PointGroup group = closure({first, second});
      if (std::ranges::none_of(groups, [&](const PointGroup& other) { return is_same_group(group, other); }))
        groups.push_back(std::move(group));
    }
  }
  std::ranges::stable_sort(groups, {}, &PointGroup::size);
  return groups;
}

PointGroup required_holohedry(const PointGroup& crystal, const PointGroup& lattice) {
  const Mat3 highest = std::ranges::max(crystal, {}, order_of);
  if (order_of(highest) <= 2) return crystal;
  const Vec3 axis = axis_of(highest);
  PointGroup demanded = crystal;
  for (const Mat3& rotation : lattice) {
    if (cross(rotation * axis, axis) == Vec3{}) demanded.push_back(rotation);
  }
  return closure(demanded);
}

Mat3 with_symmetry(const Mat3& axes, const PointGroup& group) {
  Mat3 metric;
  for (const Mat3& rotation : group) metric = metric + transposed(axes * rotation) * (axes * rotation);
  metric = metric * (1 / static_cast<float>(group.size()));
  const Vec3 edges{std::sqrt(metric.a.x), std::sqrt(metric.b.y), std::sqrt(metric.c.z)};
  const auto angle = [](double product, double lengths) { return degrees(std::acos(product / lengths)); };
  const Vec3 along = unit(axes.a);
  const Vec3 above = unit(cross(axes.a, axes.b));
  return Mat3{along, cross(above, along), above} *
         axes_of({edges.x, edges.y, edges.z, angle(metric.b.z, edges.y * edges.z),
                  angle(metric.a.z, edges.x * edges.z), angle(metric.a.y, edges.x * edges.y)});
}

Orbits::Orbits(const PointGroup& group) {
  const auto pack = [&](Miller along, const Mat3& rotation) {
    constexpr std::int64_t base = 1 << 20;  // far larger than any Miller index, so that keys are unique
    const Miller image = reindexed(along, rotation);
    return (image.h * base + image.k) * base + image.l;
  };
  for (const Mat3& rotation : group)
    coefficients_.push_back(
        {pack({1, 0, 0}, rotation), pack({0, 1, 0}, rotation), pack({0, 0, 1}, rotation)});
}

std::vector<Mat3> indexing_choices(const PointGroup& group, const PointGroup& subgroup) {
  PointGroup simplest_first = group;
  std::ranges::stable_sort(simplest_first, {}, order_of);
  std::vector<Mat3> choices;
  PointGroup covered;
  for (const Mat3& rotation : simplest_first) {
    if (holds(covered, rotation)) continue;
    choices.push_back(rotation);
    for (const Mat3& member : subgroup) covered.push_back(rotation * member);
  }
  return choices;
}

}  // namespace braggd
