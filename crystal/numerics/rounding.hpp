// Rounding of fractional indices, and changes of basis.
#pragma once

#include "model/experiment/lattice.hpp"

namespace braggd {

/// std::rint for values under four million, in a form that vectorises on any processor.
BRAGGD_INLINE float nearest_whole(float value) {
  constexpr float no_fraction_bits = 12582912;  // 1.5 * 2^23
  // A float this large has no bits for a fraction, so the addition itself rounds.
  return (value + no_fraction_bits) - no_fraction_bits;
}

BRAGGD_INLINE Vec3 nearest_whole(Vec3 v) {
  return {nearest_whole(v.x), nearest_whole(v.y), nearest_whole(v.z)};
}

BRAGGD_HD inline Mat3 nearest_whole(const Mat3& m) {
  return {nearest_whole(m.a), nearest_whole(m.b), nearest_whole(m.c)};
}

BRAGGD_HD inline Miller nearest_index(Vec3 v) {
  const Vec3 whole = nearest_whole(v);
  return {static_cast<int>(whole.x), static_cast<int>(whole.y), static_cast<int>(whole.z)};
}

/// The Miller index of the same reflection after a change of basis.
BRAGGD_HD inline Miller reindexed(Miller index, const Mat3& cb_op) {
  return nearest_index(project(cb_op, to_vector(index)));
}

/// The change of basis from `basis` to `vectors`. Its elements are not rounded.
BRAGGD_HD inline Mat3 in_terms_of(const Mat3& basis, const Mat3& vectors) {
  return transposed(dual(basis)) * vectors;
}

/// Whether every component is within `tolerance` of a whole number.
BRAGGD_HD inline bool is_whole(Vec3 v, float tolerance) {
  const Vec3 miss = v - nearest_whole(v);
  return std::fabs(miss.x) < tolerance && std::fabs(miss.y) < tolerance && std::fabs(miss.z) < tolerance;
}

}  // namespace braggd
