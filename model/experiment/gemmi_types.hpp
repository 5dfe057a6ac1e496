// Conversions between our types and gemmi's.
#pragma once

#include <gemmi/math.hpp>
#include <gemmi/symmetry.hpp>

#include "model/experiment/lattice.hpp"

namespace braggd {

inline gemmi::Mat33 to_gemmi(const Mat3& m) {
  return {m.a.x, m.b.x, m.c.x, m.a.y, m.b.y, m.c.y, m.a.z, m.b.z, m.c.z};
}
inline gemmi::Op::Miller to_gemmi(Miller index) { return {index.h, index.k, index.l}; }

template <class Rows>
Mat3 from_rows(const Rows& rows, float divisor) {
  const auto column = [&](int j) {
    return Vec3{static_cast<float>(rows[0][j]) / divisor, static_cast<float>(rows[1][j]) / divisor,
                static_cast<float>(rows[2][j]) / divisor};
  };
  return {column(0), column(1), column(2)};
}

inline Mat3 from_gemmi(const gemmi::Mat33& m) { return from_rows(m.a, 1); }
inline Mat3 from_gemmi(const gemmi::Op::Rot& rot) { return from_rows(rot, gemmi::Op::DEN); }
inline Miller from_gemmi(const gemmi::Op::Miller& index) { return {index[0], index[1], index[2]}; }

/// Replaces each letter of `from` in a triplet by the matching letter of `to`. gemmi's releases disagree on
/// whether "k,h,-l" is the matrix of "y,x,-z" or its transpose, so gemmi is only ever given x, y and z.
inline std::string with_letters(std::string triplet, std::string_view from, std::string_view to) {
  for (char& letter : triplet) {
    if (const std::size_t which = from.find(letter); which != std::string_view::npos) letter = to[which];
  }
  return triplet;
}

}  // namespace braggd
