// Judges an intensity by Wilson's distribution (Wilson 1949, doi:10.1107/S0365110X49000813), for a reflection
// that has too few observations to contradict a zinger or an ice spot.
#pragma once

#include <span>
#include <vector>

#include "crystal/merging/equivalents.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {

class WilsonTest {
 public:
  /// `scaled` is a sample of the observations. Their indices, `a_matrix` and `rotations` are on the same
  /// axes.
  WilsonTest(std::span<const Observation> scaled, const Mat3& a_matrix, const PointGroup& rotations);

  /// Removes those of one or two observations that no crystal could give. If two remain
  /// that disagree, their sigmas are widened until they agree.
  void judge(Miller index, std::vector<Equivalent>& equivalents, const ErrorModel& errors) const;

 private:
  struct Entry {
    float inverse_d{};
    Vec3 direction;
    float intensity{};  // over epsilon
  };

  void judge_highest(Miller index, std::vector<Equivalent>& equivalents, const ErrorModel& errors) const;
  [[nodiscard]] std::span<const Entry> entries_near(float inverse_d) const;
  [[nodiscard]] bool is_ordinary(Miller index, float intensity) const;
  /// The logarithm of how much rarer than zero an intensity is, for each unit of intensity.
  [[nodiscard]] float rarity_per_intensity(Miller index) const;

  Mat3 a_matrix_;
  PointGroup rotations_;
  Orbits orbits_;
  std::vector<Entry> entries_;  // by resolution
};

}  // namespace braggd
