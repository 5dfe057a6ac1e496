// The arithmetic of the search with a known cell, for one direction or one turn. One axis is
// placed first, and then the cell is turned about it.
// Scores are integers, so that they do not depend on the order of the spots.
#pragma once

#include <algorithm>
#include <numbers>

#include "crystal/rounding.hpp"
#include "model/lattice_search.hpp"

namespace braggd {

constexpr float full_score = 1024;

/// Tukey's weight: 1 for a miss of 0, falling smoothly to 0 at `cutoff`.
BRAGGD_HD inline float nearness(float miss_squared, float cutoff) {
  return square(std::max(1 - miss_squared * (1 / square(cutoff)), 0.0F));
}

/// How well the spots lie on the lattice planes of one direct axis.
template <class Vectors>
BRAGGD_HD int axis_score(const Vectors& q, int count, Vec3 axis) {
  int score = 0;
  for (int i = 0; i < count; ++i) {
    const float projection = dot(q[i], axis);
    score += static_cast<int>(full_score * nearness(square(projection - nearest_whole(projection)), 0.4F));
  }
  return score;
}

/// How well they lie on the points of a lattice.
template <class Vectors>
BRAGGD_HD int lattice_score(const Vectors& q, int count, const Mat3& axes, float cutoff) {
  int score = 0;
  for (int i = 0; i < count; ++i) {
    const Vec3 index = project(axes, q[i]);
    const Vec3 miss = index - nearest_whole(index);
    score += static_cast<int>(full_score * nearness(dot(miss, miss), cutoff));
  }
  return score;
}

BRAGGD_HD inline Mat3 twisted(const Mat3& axes, float angle_rad) {
  const Vec3 about = unit(axes.a);
  const float cosine = std::cos(angle_rad);
  const float sine = std::sin(angle_rad);
  return {axes.a, turned(axes.b, about, cosine, sine), turned(axes.c, about, cosine, sine)};
}

template <class Team, class Vectors>
BRAGGD_HD Twist best_twist(const Vectors& q, int count, const Mat3& axes, int steps) {
  const float step_rad = 2 * std::numbers::pi_v<float> / static_cast<float>(steps);
  std::int64_t best = 0;  // the score, then the step
  for (int step = Team::rank(); step < steps; step += Team::size) {
    const int score = lattice_score(q, count, twisted(axes, static_cast<float>(step) * step_rad), 0.4F);
    best = std::max(best, std::int64_t{score} * steps + step);
  }
  best = Team::max(best);
  return {static_cast<float>(best % steps) * step_rad, static_cast<int>(best / steps)};
}

}  // namespace braggd
