#include "crystal/indexing/orientations.hpp"

#include <array>
#include <functional>

#include "crystal/indexing/directions.hpp"
#include "crystal/indexing/orientation_scores.hpp"
#include "crystal/indexing/row_vectors.hpp"
#include "crystal/lattice/cell.hpp"

namespace braggd {
namespace {

/// The work of a thorough search, in spots times orientations. With fewer spots a direction's score says
/// less, and the fixed budget then tries more directions.
constexpr int search_budget = 30'000'000;
constexpr std::size_t quick_directions = 16;  // a strong crystal's axis is among this many best directions

struct ScoredOrientation {
  Mat3 axes;
  int score{};
};

Mat3 cycled(const Mat3& m, int places) { return places == 0 ? m : cycled({m.b, m.c, m.a}, places - 1); }

Vec3 unit_axis(int i) { return cycled(identity(), i).a; }

/// The numbers (0 to 2) of the axes to place first. An axis that is equivalent to an earlier axis is left
/// out.
std::vector<int> distinct_axes(const LatticeClass& symmetry) {
  std::vector<int> axes;
  for (int i = 0; i < 3; ++i) {
    const auto maps_an_earlier_axis_here = [&](const Mat3& rotation) {
      return std::ranges::any_of(
          axes, [&](int j) { return cross(rotation * unit_axis(j), unit_axis(i)) == Vec3{}; });
    };
    if (std::ranges::none_of(symmetry.rotations, maps_an_earlier_axis_here)) axes.push_back(i);
  }
  return axes;
}

/// How many of the lattice's rotations take an axis to `sign` times itself.
int rotations_along(const LatticeClass& symmetry, int axis, float sign) {
  return static_cast<int>(std::ranges::count_if(symmetry.rotations, [&](const Mat3& rotation) {
    return rotation * unit_axis(axis) == unit_axis(axis) * sign;
  }));
}

/// The spots of low resolution, which tolerate both the coarse directions and a cell that is slightly wrong.
std::span<const Vec3> low_resolution_spots(std::span<const Vec3> vectors, float longest) {
  // The largest index along the longest axis. An error of 1 % or half a degree moves it by about a quarter.
  constexpr float most_planes = 24;
  // Empirical: fewer spots give noisy scores.
  constexpr std::size_t fewest_used = 60;
  const auto within = static_cast<std::size_t>(
      std::ranges::lower_bound(vectors, most_planes / longest, {}, [](Vec3 q) { return norm(q); }) -
      vectors.begin());
  return vectors.first(
      std::min(vectors.size(), std::clamp<std::size_t>(within, fewest_used, most_oriented_spots)));
}

/// The cell with its a axis along each of the best directions and, if `both_ways`, also against each.
std::vector<Mat3> place_first_axis(std::span<const Vec3> vectors, const Mat3& axes, std::size_t directions,
                                   bool both_ways, LatticeSearch& search) {
  // A cosine. The cross product needs a vector that is not close to the direction.
  constexpr float nearly_parallel = 0.7F;
  const float length = norm(axes.a);
  const Vec3 across = unit(cross(axes.a, axes.b));
  const Mat3 frame{unit(axes.a), across, cross(unit(axes.a), across)};
  const Mat3 in_frame{project(frame, axes.a), project(frame, axes.b), project(frame, axes.c)};
  std::vector<Mat3> starts;
  for (const Vec3 direction :
       best_axis_directions(vectors, search.score_directions(vectors, length), length, directions)) {
    const Vec3 side =
        unit(cross(direction, std::fabs(direction.x) < nearly_parallel ? Vec3{1, 0, 0} : Vec3{0, 1, 0}));
    starts.push_back(Mat3{direction, side, cross(direction, side)} * in_frame);
    if (both_ways) starts.push_back(Mat3{-direction, side, cross(side, direction)} * in_frame);
  }
  return starts;
}

/// The best twist (rotation of the cell about the axis) for each of the best directions of one axis. Twists
/// that symmetry repeats are not tried.
std::vector<ScoredOrientation> twist_about(int axis, std::span<const Vec3> vectors,
                                           const KnownCrystal& crystal, std::size_t directions,
                                           int steps_per_turn, LatticeSearch& search) {
  const std::vector<Mat3> starts = place_first_axis(vectors, cycled(dual(crystal.a_matrix), axis), directions,
                                                    rotations_along(crystal.symmetry, axis, -1) == 0, search);
  const TwistSteps steps{divide_up(steps_per_turn, rotations_along(crystal.symmetry, axis, 1)),
                         2 * std::numbers::pi_v<float> / static_cast<float>(steps_per_turn)};
  const std::span<const Twist> twists = search.find_twists(vectors, starts, steps);
  std::vector<ScoredOrientation> scored;
  for (std::size_t i = 0; i < starts.size(); ++i)
    scored.push_back({cycled(twisted(starts[i], twists[i].angle_rad), 3 - axis), twists[i].score});
  return scored;
}

/// One step of least squares on the orientation and, if there are enough spots, on the cell's scale. The
/// normal matrix and the gradient of the rotation have the form of an inertia tensor and a torque.
Mat3 turn_onto_spots(const Mat3& axes, std::span<const Vec3> vectors, float cutoff) {
  // In 1/angstrom^2. It keeps the matrix invertible when no spot fits.
  constexpr float ridge = 1e-6F;
  // The scale is restrained as if this many spots at the highest resolution agreed with the cell.
  constexpr int restraining_spots = 3;
  const Mat3 a_matrix = dual(axes);
  Mat3 inertia = identity() * ridge;
  Vec3 torque;
  float excess = 0;
  float extent = restraining_spots * dot(vectors.back(), vectors.back());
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

void keep_best(std::vector<ScoredOrientation>& list, std::size_t count) {
  std::ranges::stable_sort(list, std::greater{}, &ScoredOrientation::score);
  list.resize(std::min(list.size(), count));
}

}  // namespace

std::vector<Mat3> find_orientations(std::span<const Vec3> scattering_vectors, const KnownCrystal& crystal,
                                    std::size_t wanted, Search effort, LatticeSearch& search) {
  // These bounds are empirical: the lower keep the search reliable, and the upper limit its time.
  constexpr int fewest_steps = 128, most_steps = 4096;
  constexpr int fewest_directions = 48, most_directions = 4096;
  // In spots times orientations: how many of the best orientations a thorough search refines.
  constexpr int refinement_budget = 4000;
  // In fractional indices. The cutoff narrows as an orientation improves, to shut out stray spots.
  constexpr std::array refinement_cutoffs{0.4F, 0.35F, 0.3F};
  constexpr float final_cutoff = 0.25F;
  // Orientations closer than about half a degree would refine to the same lattice.
  constexpr float same_orientation_rad = 0.01F;
  const Mat3 axes = dual(crystal.a_matrix);
  const float longest = std::max({norm(axes.a), norm(axes.b), norm(axes.c)});
  const std::span<const Vec3> vectors = low_resolution_spots(scattering_vectors, longest);
  const int count = static_cast<int>(vectors.size());
  // A step moves the farthest spot by a quarter of the planes' spacing, so a turn takes 4 * 2 pi * |q| *
  // longest.
  const int steps =
      std::clamp(static_cast<int>(8 * std::numbers::pi_v<float> * longest * norm(vectors.back())),
                 fewest_steps, most_steps);

  std::vector<ScoredOrientation> rough;
  const std::vector<int> first_axes = distinct_axes(crystal.symmetry);
  if (effort == Search::quick) {
    const int axis = std::ranges::max(first_axes, {}, [&](int i) { return norm(cycled(axes, i).a); });
    rough = twist_about(axis, vectors, crystal, quick_directions, steps, search);
  } else {
    // The axes share the budget. It is halved because an axis may be placed both ways along a direction.
    const std::size_t directions =
        std::clamp(search_budget / (steps * count), fewest_directions, most_directions) / first_axes.size() /
        2;
    for (const int axis : first_axes)
      std::ranges::copy(twist_about(axis, vectors, crystal, directions, steps, search),
                        std::back_inserter(rough));
  }

  keep_best(rough, effort == Search::quick ? wanted : refinement_budget / count);
  for (ScoredOrientation& each : rough) {
    for (const float cutoff : refinement_cutoffs) each.axes = turn_onto_spots(each.axes, vectors, cutoff);
    each.score = lattice_score(vectors, count, each.axes, final_cutoff);
  }
  keep_best(rough, rough.size());

  std::vector<Mat3> found;
  for (const ScoredOrientation& each : rough) {
    if (std::ranges::none_of(found, [&](const Mat3& other) {
          return is_same_lattice(other, each.axes, same_orientation_rad);
        }))
      found.push_back(each.axes);
    if (found.size() == wanted) break;
  }
  return found;
}

}  // namespace braggd
