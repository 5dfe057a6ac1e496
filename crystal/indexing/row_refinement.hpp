// Refines the peaks of the direction search into accurate real-space lattice vectors, which are called rows.
#pragma once

#include <bit>
#include <cstdint>

#include "crystal/indexing/directions.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/numerics/vector_columns.hpp"

namespace braggd {

// The cutoffs of Tukey's biweight, as fractions of the planes' spacing. They are empirical. The first is wide
// enough for a rough vector, and they narrow as the vector improves, to shut out stray spots.
constexpr float rough_row_cutoff = 0.4F;
constexpr float medium_row_cutoff = 0.35F;
constexpr float fine_row_cutoff = 0.3F;
constexpr float final_row_cutoff = 0.25F;

// Empirical: more peaks are likelier to include a basis, but the number of triples grows as their cube.
constexpr int first_row_peaks = 36, extra_row_peaks = 16;
constexpr int most_rows = first_row_peaks + extra_row_peaks;

struct RowVector {
  Vec3 vector;
  float score{};
};

struct RowList {
  std::array<RowVector, most_rows> rows;
  int count{};
};

/// What the direction search found.
struct PeakMap {
  const Vec3* directions{};
  const DirectionPeak* peaks{};
  int searched{};   // the number of scattering vectors that it was given
  Mat3 covariance;  // of those vectors
};

/// The highest peaks, each of which may be the flank of another.
struct PeakCandidates {
  static constexpr int levels = 1024, capacity = 1024;
  std::array<int, levels> at_level{};           // the number of directions at each height
  std::array<std::uint64_t, capacity> ranks{};  // the height's bits and the direction; 0 once it is ruled out
  std::array<Vec3, capacity> vectors;
  int count{};
};

/// The memory that a team shares while it finds rows.
struct RowWorkspace {
  PeakCandidates candidates;
  RowList rough, accepted;
  RowList sorted;  // the result, best first
};

/// One step of least squares that moves the first `count` projections towards whole numbers, with
/// Tukey's weights. The score is the mean weight, less what random projections would get.
template <class Team>
BRAGGD_HD RowVector refine_row_once(ColumnsView q, int count, Vec3 vector, float cutoff) {
  const float per_cutoff = 1 / cutoff;
  float xx = 0, xy = 0, xz = 0, yy = 0, yz = 0, zz = 0, rx = 0, ry = 0, rz = 0, total = 0;
#ifndef __CUDACC__
#pragma omp simd reduction(+ : xx, xy, xz, yy, yz, zz, rx, ry, rz, total)
#endif
  for (int i = Team::rank(); i < count; i += Team::size) {
    const float x = q.x[i], y = q.y[i], z = q.z[i];
    const float projection = x * vector.x + y * vector.y + z * vector.z;
    const float miss = nearest_whole(projection) - projection;
    const float nearness = 1 - square(miss * per_cutoff);
    const float weight = nearness > 0 ? square(nearness) : 0;
    const float wx = weight * x, wy = weight * y, wz = weight * z;
    xx += wx * x, xy += wx * y, xz += wx * z;
    yy += wy * y, yz += wy * z, zz += wz * z;
    rx += wx * miss, ry += wy * miss, rz += wz * miss;
    total += weight;
  }
  const auto sums = [](float x, float y, float z) { return Vec3{Team::sum(x), Team::sum(y), Team::sum(z)}; };
  const Vec3 on = sums(xx, yy, zz), off = sums(xy, xz, yz);
  // A ridge just above float's rounding keeps the matrix invertible if the spots lie in a plane, or if none
  // fits.
  constexpr float relative_ridge = 1e-5F, least_ridge = 1e-9F;
  const float ridge = relative_ridge * (on.x + on.y + on.z) + least_ridge;
  const Mat3 normal_matrix{
      {on.x + ridge, off.x, off.y}, {off.x, on.y + ridge, off.z}, {off.y, off.z, on.z + ridge}};
  const float by_chance = 2 * cutoff * 8 / 15;  // the biweight's mean is 8/15, over a width of 2 * cutoff
  return {vector + dual(normal_matrix) * sums(rx, ry, rz),
          Team::sum(total) / static_cast<float>(count) - by_chance};
}

/// Works outwards in resolution, so that a rough vector never meets spots that it would index wrongly.
template <class Team>
BRAGGD_HD RowVector refine_row(ColumnsView q, int searched, Vec3 vector) {
  vector = refine_row_once<Team>(q, searched, vector, rough_row_cutoff).vector;
  vector = refine_row_once<Team>(q, searched, vector, medium_row_cutoff).vector;
  vector = refine_row_once<Team>(q, searched, vector, fine_row_cutoff).vector;
  for (int count = 2 * searched; count < q.size; count *= 2)
    vector = refine_row_once<Team>(q, count, vector, fine_row_cutoff).vector;
  vector = refine_row_once<Team>(q, q.size, vector, fine_row_cutoff).vector;
  return refine_row_once<Team>(q, q.size, vector, final_row_cutoff);
}

/// Whether the spots cannot distinguish one vector from the other, or from its negative.
BRAGGD_INLINE bool is_same_row(Vec3 first, Vec3 second, const Mat3& covariance) {
  constexpr float resolvable_planes = 0.3F;  // the r.m.s. change of index that separates two peaks
  const Vec3 difference = dot(first, second) > 0 ? first - second : first + second;
  return dot(difference, covariance * difference) < square(resolvable_planes);
}

/// The highest level of height that `wanted` directions reach. If those would not fit, it is the next above.
template <class Team>
BRAGGD_HD int lowest_level_taken(const PeakCandidates& candidates, int wanted) {
  const auto reaching = [&](int level) {
    int count = 0;
    for (int i = level + Team::rank(); i < PeakCandidates::levels; i += Team::size)
      count += candidates.at_level[i];
    return Team::sum(count);
  };
  int level = 0;
  for (int step = PeakCandidates::levels / 2; step > 0; step /= 2)
    level += reaching(level + step) >= wanted ? step : 0;
  return reaching(level) > PeakCandidates::capacity ? level + 1 : level;
}

/// Takes about the `wanted` highest of the directions that pass `is_eligible`, in any order.
template <class Team, class Eligible>
BRAGGD_HD void gather_candidates(const PeakMap& map, int wanted, Eligible is_eligible,
                                 PeakCandidates& candidates) {
  const float levels_per_height = PeakCandidates::levels / static_cast<float>(map.searched);
  const auto for_each_peak = [&](auto visit) {
    for (int i = Team::rank(); i < direction_count; i += Team::size) {
      if (const float height = map.peaks[i].height; height > 0 && is_eligible(map.directions[i]))
        visit(i, static_cast<int>(std::min(height * levels_per_height, PeakCandidates::levels - 1.0F)));
    }
    Team::sync();
  };
  for (int i = Team::rank(); i < PeakCandidates::levels; i += Team::size) candidates.at_level[i] = 0;
  if (Team::rank() == 0) candidates.count = 0;
  Team::sync();
  for_each_peak([&](int /*direction*/, int level) { Team::claim(candidates.at_level[level]); });
  const int lowest = lowest_level_taken<Team>(candidates, wanted);
  for_each_peak([&](int direction, int level) {
    if (level < lowest) return;
    const int place = Team::claim(candidates.count);
    // Positive floats sort as their bits do.
    candidates.ranks[place] =
        std::uint64_t{std::bit_cast<std::uint32_t>(map.peaks[direction].height)} << 32 | direction;
    candidates.vectors[place] = map.directions[direction] * map.peaks[direction].length;
  });
}

/// Puts up to `wanted` separate peaks into `found`, highest first.
template <class Team, class Eligible>
BRAGGD_HD void highest_peaks(const PeakMap& map, int wanted, Eligible is_eligible, PeakCandidates& candidates,
                             RowList& found) {
  constexpr int directions_per_peak = 16;  // allows for the directions on each peak's flanks
  gather_candidates<Team>(map, wanted * directions_per_peak, is_eligible, candidates);
  int count = 0;
  for (Vec3 latest; count < wanted; ++count) {
    std::uint64_t best = 0;
    for (int i = Team::rank(); i < candidates.count; i += Team::size) {
      std::uint64_t& rank = candidates.ranks[i];
      if (rank != 0 && count > 0 && is_same_row(candidates.vectors[i], latest, map.covariance)) rank = 0;
      best = std::max(best, rank);
    }
    best = Team::max(best);
    if (best == 0) break;
    const auto direction = static_cast<std::uint32_t>(best);
    latest = map.directions[direction] * map.peaks[direction].length;
    if (Team::rank() == 0) found.rows[count] = {latest, map.peaks[direction].height};
  }
  if (Team::rank() == 0) found.count = count;
  Team::sync();
}

/// Appends the rows that span enough planes, and that are not yet in the list.
template <class Team>
BRAGGD_HD void accept_rows(const RowList& offered, const Mat3& covariance, RowList& accepted) {
  int count = accepted.count;
  for (int i = 0; i < offered.count; ++i) {
    const RowVector row = offered.rows[i];
    bool is_known = false;
    for (int j = Team::rank(); j < count; j += Team::size)
      is_known |= is_same_row(row.vector, accepted.rows[j].vector, covariance);
    if (Team::any(is_known) || !(planes_spanned(covariance, row.vector) > fewest_planes)) continue;
    if (Team::rank() == 0) accepted.rows[count] = row;
    ++count;
    Team::sync();
  }
  Team::sync();
  if (Team::rank() == 0) accepted.count = count;
}

template <class Team>
BRAGGD_HD void sort_by_score(const RowList& list, RowList& sorted) {
  for (int i = Team::rank(); i < list.count; i += Team::size) {
    const float score = list.rows[i].score;
    int place = 0;
    for (int j = 0; j < list.count; ++j)
      place += list.rows[j].score > score || (list.rows[j].score == score && j < i) ? 1 : 0;
    sorted.rows[place] = list.rows[i];
  }
  if (Team::rank() == 0) sorted.count = list.count;
  Team::sync();
}

/// Refines the rough rows, one for each crew, and adds the new ones among them to the result.
template <class Team>
BRAGGD_HD void add_refined_rows(ColumnsView q, const PeakMap& map, RowWorkspace& work) {
  using Crew = typename Team::Crew;
  for (int i = Team::rank() / Crew::size; i < work.rough.count; i += Team::size / Crew::size) {
    const RowVector row = refine_row<Crew>(q, map.searched, work.rough.rows[i].vector);
    Crew::sync();
    if (Crew::rank() == 0) work.rough.rows[i] = row;
  }
  Team::sync();
  if (Team::rank() < Crew::size) accept_rows<Crew>(work.rough, map.covariance, work.accepted);
  Team::sync();
  sort_by_score<Team>(work.accepted, work.sorted);
}

/// The normal of the plane that holds the best row and the next best row that is not parallel to it.
BRAGGD_HD inline Vec3 best_plane(const RowList& list) {
  // Rows less than about 17 degrees apart define a plane poorly.
  constexpr float least_sine = 0.3F;
  for (int i = 1; i < list.count; ++i) {
    const Vec3 normal = cross(unit(list.rows[0].vector), unit(list.rows[i].vector));
    if (norm(normal) > least_sine) return unit(normal);
  }
  return {};
}

/// Leaves likely real-space lattice vectors in `work.sorted`. `q` is sorted by length.
template <class Team>
BRAGGD_HD void find_rows(ColumnsView q, const PeakMap& map, RowWorkspace& work) {
  // A basis needs a row out of the best plane. Extra peaks are sought unless several rows leave it by 12
  // degrees.
  constexpr float least_sine_from_plane = 0.2F;
  constexpr int fewest_out_of_plane = 8;
  if (Team::rank() == 0) work.accepted.count = 0;
  highest_peaks<Team>(
      map, first_row_peaks, [](Vec3) { return true; }, work.candidates, work.rough);
  add_refined_rows<Team>(q, map, work);

  // If one axis is much longer than the other two, the highest peaks all lie in the plane of the short axes.
  const Vec3 plane = best_plane(work.sorted);
  const auto leaves_plane = [=](Vec3 direction) {
    return std::fabs(dot(direction, plane)) > least_sine_from_plane;
  };
  int out_of_plane = 0;
  for (int i = Team::rank(); i < work.sorted.count; i += Team::size)
    out_of_plane += leaves_plane(unit(work.sorted.rows[i].vector)) ? 1 : 0;
  if (Team::sum(out_of_plane) >= fewest_out_of_plane) return;
  highest_peaks<Team>(map, extra_row_peaks, leaves_plane, work.candidates, work.rough);
  add_refined_rows<Team>(q, map, work);
}

}  // namespace braggd
