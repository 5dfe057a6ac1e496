#include "crystal/indexing/orientations.hpp"

#include <functional>

#include "crystal/indexing/directions.hpp"
#include "crystal/indexing/orientation_scores.hpp"
#include "crystal/indexing/row_vectors.hpp"
#include "crystal/lattice/cell.hpp"

namespace braggd {
namespace {

/// Spots times orientations. The fewer the spots, the less a direction's score says, and the more are tried.
constexpr int search_budget = 30'000'000;
constexpr std::size_t quick_directions = 16;

struct Scored {
  Mat3 axes;
  int score{};
};

Mat3 cycled(const Mat3& m, int places) { return places == 0 ? m : cycled({m.b, m.c, m.a}, places - 1); }

Vec3 unit_axis(int i) { return cycled(identity(), i).a; }

/// The axes to place first. Symmetry makes some the same as others.
std::vector<int> distinct_axes(const LatticeClass& symmetry) {
  std::vector<int> axes;
  for (int i = 0; i < 3; ++i) {
    const auto maps_earlier_to_it = [&](const Mat3& turn) {
      return std::ranges::any_of(axes,
                                 [&](int j) { return cross(turn * unit_axis(j), unit_axis(i)) == Vec3{}; });
    };
    if (std::ranges::none_of(symmetry.rotations, maps_earlier_to_it)) axes.push_back(i);
  }
  return axes;
}

/// How many of the lattice's rotations take an axis to `sign` times itself.
int rotations_along(const LatticeClass& symmetry, int axis, float sign) {
  return static_cast<int>(std::ranges::count_if(symmetry.rotations, [&](const Mat3& turn) {
    return turn * unit_axis(axis) == unit_axis(axis) * sign;
  }));
}

/// Spots of low resolution, which forgive both the coarse directions and a cell that is a little off.
std::span<const Vec3> forgiving_spots(std::span<const Vec3> vectors, float longest) {
  constexpr float most_planes = 24;
  const auto within = static_cast<std::size_t>(
      std::ranges::lower_bound(vectors, most_planes / longest, {}, [](Vec3 q) { return norm(q); }) -
      vectors.begin());
  return vectors.first(std::min(vectors.size(), std::clamp<std::size_t>(within, 60, 200)));
}

/// The cell with its a axis along each of the best directions.
std::vector<Mat3> place_first_axis(std::span<const Vec3> vectors, const Mat3& axes, std::size_t directions,
                                   bool both_ways, LatticeSearch& search) {
  const float length = norm(axes.a);
  const Vec3 across = unit(cross(axes.a, axes.b));
  const Mat3 frame{unit(axes.a), across, cross(unit(axes.a), across)};
  const Mat3 in_frame{project(frame, axes.a), project(frame, axes.b), project(frame, axes.c)};
  std::vector<Mat3> starts;
  for (const Vec3 direction :
       best_axis_directions(vectors, search.score_directions(vectors, length), length, directions)) {
    const Vec3 side = unit(cross(direction, std::fabs(direction.x) < 0.7F ? Vec3{1, 0, 0} : Vec3{0, 1, 0}));
    starts.push_back(Mat3{direction, side, cross(direction, side)} * in_frame);
    if (both_ways) starts.push_back(Mat3{-direction, side, cross(side, direction)} * in_frame);
  }
  return starts;
}

/// The best turn about each of the best directions of one axis, leaving out what symmetry repeats.
std::vector<Scored> twist_about(int axis, std::span<const Vec3> vectors, const KnownCrystal& crystal,
                                std::size_t directions, int steps_a_turn, LatticeSearch& search) {
  const std::vector<Mat3> starts = place_first_axis(vectors, cycled(dual(crystal.a_matrix), axis), directions,
                                                    rotations_along(crystal.symmetry, axis, -1) == 0, search);
  const TwistSteps steps{divide_up(steps_a_turn, rotations_along(crystal.symmetry, axis, 1)),
                         2 * std::numbers::pi_v<float> / static_cast<float>(steps_a_turn)};
  const std::span<const Twist> twists = search.find_twists(vectors, starts, steps);
  std::vector<Scored> scored;
  for (std::size_t i = 0; i < starts.size(); ++i)
    scored.push_back({cycled(twisted(starts[i], twists[i].angle_rad), 3 - axis), twists[i].score});
  return scored;
}

/// One step of least squares on the orientation and, if there are spots enough to tell, the size.
Mat3 turn_onto_spots(const Mat3& axes, std::span<const Vec3> vectors, float cutoff) {
  const Mat3 a_matrix = dual(axes);
  Mat3 inertia = identity() * 1e-6F;
  Vec3 torque;
  float excess = 0;
  float extent = 3 * dot(vectors.back(), vectors.back());  // as a few spots that agree with the cell would
  for (const Vec3 q : vectors) {
    const Vec3 index = project(axes, q);
    const Vec3 miss = index - nearest_whole(index);
    const float weight = nearness(dot(miss, miss), cutoff);
    inertia = inertia + (identity() * dot(q, q) + outer(q, -q)) * weight;
    torque = torque + cross(q, a_matrix * miss) * weight;
    excess += dot(q, a_matrix * miss) * weight;
    extent += dot(q, q) * weight;
  }
  const Vec3 turn = dual(inertia) * torque;
  return (norm(turn) > 0 ? rotation(unit(turn), norm(turn)) * axes : axes) * (1 - excess / extent);
}

void keep_best(std::vector<Scored>& list, std::size_t count) {
  std::ranges::stable_sort(list, std::greater{}, &Scored::score);
  list.resize(std::min(list.size(), count));
}

}  // namespace

std::vector<Mat3> find_orientations(std::span<const Vec3> scattering_vectors, const KnownCrystal& crystal,
                                    std::size_t wanted, Search effort, LatticeSearch& search) {
  const Mat3 axes = dual(crystal.a_matrix);
  const float longest = std::max({norm(axes.a), norm(axes.b), norm(axes.c)});
  const std::span<const Vec3> vectors = forgiving_spots(scattering_vectors, longest);
  const int count = static_cast<int>(vectors.size());
  // A step moves the farthest spot by a quarter of a lattice plane.
  const int steps =
      std::clamp(static_cast<int>(8 * std::numbers::pi_v<float> * longest * norm(vectors.back())), 128, 4096);

  std::vector<Scored> rough;
  const std::vector<int> first_axes = distinct_axes(crystal.symmetry);
  if (effort == Search::quick) {
    const int axis = std::ranges::max(first_axes, {}, [&](int i) { return norm(cycled(axes, i).a); });
    rough = twist_about(axis, vectors, crystal, quick_directions, steps, search);
  } else {
    const std::size_t directions =
        std::clamp(search_budget / (steps * count), 48, 4096) / first_axes.size() / 2;
    for (const int axis : first_axes)
      std::ranges::copy(twist_about(axis, vectors, crystal, directions, steps, search),
                        std::back_inserter(rough));
  }

  keep_best(rough, effort == Search::quick ? wanted : 4000 / count);
  for (Scored& each : rough) {
    for (const float cutoff : {0.4F, 0.35F, 0.3F}) each.axes = turn_onto_spots(each.axes, vectors, cutoff);
    each.score = lattice_score(vectors, count, each.axes, 0.25F);
  }
  keep_best(rough, rough.size());

  std::vector<Mat3> found;
  for (const Scored& each : rough) {
    if (std::ranges::none_of(found,
                             [&](const Mat3& other) { return is_same_lattice(other, each.axes, 0.01F); }))
      found.push_back(each.axes);
    if (found.size() == wanted) break;
  }
  return found;
}

}  // namespace braggd
