#include "ingest/files/unmerged_file.hpp"

#include <algorithm>

#include "model/experiment/gemmi_types.hpp"

namespace braggd {

bool is_plausible(const gemmi::UnitCell& cell) {
  constexpr double implausible_edge = 1e4;  // angstrom
  return cell.is_crystal() && cell.volume > 1 && std::min({cell.a, cell.b, cell.c}) > 0 &&
         std::max({cell.a, cell.b, cell.c}) < implausible_edge;
}

bool is_plausible_a_matrix(const Mat3& a_matrix) {
  constexpr float shortest_edge = 1, longest_edge = 1e4F;  // angstrom
  constexpr float flattest = 0.01F;  // the volume, over that of a box with the same edges
  const Mat3 axes = dual(a_matrix);
  const auto is_an_edge = [](Vec3 axis) { return norm(axis) > shortest_edge && norm(axis) < longest_edge; };
  return is_an_edge(axes.a) && is_an_edge(axes.b) && is_an_edge(axes.c) &&
         determinant(axes) > flattest * norm(axes.a) * norm(axes.b) * norm(axes.c);
}

Mat3 to_primitive_cb_op(const gemmi::SpaceGroup& group) {
  return from_gemmi(group.centred_to_primitive().rot);
}

void keep_on_primitive_cell(std::vector<Observation>& observations, const gemmi::UnitCell& cell,
                            const gemmi::SpaceGroup& group) {
  // The limit is twice the 99th percentile of 1/d, which no real data set's outer reflections reach.
  constexpr int percentile = 99;
  constexpr int margin = 4;         // on 1/d²
  constexpr float rounding = 0.1F;  // a forbidden index misses a whole number by a third or a half
  if (observations.empty()) return;
  const auto inverse_d_squared = [&](const Observation& each) {
    return cell.calculate_1_d2(to_gemmi(each.index));
  };
  std::vector<double> all(observations.size());
  std::ranges::transform(observations, all.begin(), inverse_d_squared);
  const auto nearly_highest = all.begin() + (std::ssize(all) - 1) * percentile / 100;
  std::ranges::nth_element(all, nearly_highest);
  const Mat3 cb_op = to_primitive_cb_op(group);
  const auto whole = [](float value) { return static_cast<int>(std::lround(value)); };
  auto kept = observations.begin();
  for (Observation each : observations) {
    if (inverse_d_squared(each) > margin * *nearly_highest) continue;
    const Vec3 index = project(cb_op, to_vector(each.index));
    each.index = {whole(index.x), whole(index.y), whole(index.z)};
    if (each.index != Miller{} && norm(index - to_vector(each.index)) < rounding) *kept++ = each;
  }
  observations.erase(kept, observations.end());
}

}  // namespace braggd
