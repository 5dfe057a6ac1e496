// The arithmetic of the search with a known cell, for one direction or one orientation. One axis is placed
// first, and then the cell is rotated about that axis; such a rotation is called a twist. Scores are
// integers, so that their sums do not depend on the order of the spots.
#pragma once

#include <algorithm>
#include <numbers>

#include "crystal/numerics/rounding.hpp"
#include "model/backend/lattice_search.hpp"

namespace braggd {

/// The score of one spot that fits exactly. It is large enough that truncation to an integer loses little.
constexpr float full_score = 1024;

/// A spot scores nothing if its fractional indices miss by more than this. The cutoff is nearly the largest
/// possible miss of one index, 0.5, because the searched orientations are coarse.
constexpr float search_cutoff = 0.4F;

/// Tukey's biweight: 1 for a miss of 0, falling smoothly to 0 at `cutoff`.
BRAGGD_HD inline float nearness(float miss_squared, float cutoff) {
  return square(std::max(1 - miss_squared * (1 / square(cutoff)), 0.0F));
}

/// How well the spots lie on the lattice planes of one direct axis.
template <class Vectors>
BRAGGD_HD int axis_score(const Vectors& q, int count, Vec3 axis) {
  int score = 0;
  for (int i = 0; i < count; ++i) {
    const float projection = dot(q[i], axis);
    score += static_cast<int>(full_score *
                              nearness(square(projection - nearest_whole(projection)), search_cutoff));
  }
  return score;
}

/// How well the spots lie on the points of a lattice.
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

/// The axes, rotated about a.
BRAGGD_HD inline Mat3 twisted(const Mat3& axes, float angle_rad) {
  const Vec3 about = unit(axes.a);
  const float cosine = std::cos(angle_rad);
  const float sine = std::sin(angle_rad);
  return {axes.a, turned(axes.b, about, cosine, sine), turned(axes.c, about, cosine, sine)};
}

/// One spot's fractional indices as functions of the twist. The alignment lets a kernel read it in two loads.
class alignas(16) TwistingSpot {
 public:
  TwistingSpot() = default;
  BRAGGD_HD TwistingSpot(const Mat3& axes, Vec3 q)
      : miss_of_h_(miss_squared(dot(axes.a, q))),
        k_(terms(axes.b, unit(axes.a), q)),
        l_(terms(axes.c, unit(axes.a), q)) {}

  [[nodiscard]] BRAGGD_HD bool can_score() const { return miss_of_h_ < square(cutoff); }

  /// This spot's term in the `lattice_score` of the twisted cell.
  [[nodiscard]] BRAGGD_HD int score(float cosine, float sine) const {
    const Vec3 turn{1, cosine, sine};
    return static_cast<int>(
        full_score *
        nearness(miss_of_h_ + miss_squared(dot(k_, turn)) + miss_squared(dot(l_, turn)), cutoff));
  }

 private:
  static constexpr float cutoff = search_cutoff;

  BRAGGD_HD static float miss_squared(float index) { return square(index - nearest_whole(index)); }

  BRAGGD_HD static Vec3 terms(Vec3 axis, Vec3 about, Vec3 q) {
    const float along = dot(q, about) * dot(axis, about);
    return {along, dot(q, axis) - along, dot(q, cross(about, axis))};
  }

  float miss_of_h_{};  // squared
  Vec3 k_, l_;         // each has a constant term, and the coefficients of the twist's cosine and sine
};

/// Packs a score and its step into one integer, so that a plain maximum finds the best step.
BRAGGD_HD inline std::int64_t twist_rank(int score, int step) { return std::int64_t{score} << 32 | step; }

BRAGGD_HD inline Twist ranked_twist(std::int64_t rank, TwistSteps steps) {
  return {static_cast<float>(static_cast<int>(rank & 0xFFFFFFFF)) * steps.step_rad,
          static_cast<int>(rank >> 32)};
}

}  // namespace braggd
