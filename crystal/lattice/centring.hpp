// Recognises a centred cell by the indices that were predicted on it.
#pragma once

#include <algorithm>
#include <array>

#include "crystal/numerics/rounding.hpp"

namespace braggd {

/// Chance would make fewer indices look centred more than once in a million times.
constexpr std::size_t fewest_to_show_centring = 24;

/// The change of basis to a primitive cell, for anything that has an `index`.
template <class Reflections>
Mat3 primitive_cb_op_of(const Reflections& reflections) {
  constexpr float half = 0.5F, third = 1.0F / 3, rounding = 0.1F;
  // F, R in its obverse and reverse settings, I, A, B and C.
  constexpr std::array<Mat3, 7> centrings{
      {{{0, half, half}, {half, 0, half}, {half, half, 0}},
       {{2 * third, third, third}, {-third, third, third}, {-third, -2 * third, third}},
       {{-2 * third, -third, third}, {third, -third, third}, {third, 2 * third, third}},
       {{-half, half, half}, {half, -half, half}, {half, half, -half}},
       {{1, 0, 0}, {0, half, half}, {0, -half, half}},
       {{half, 0, -half}, {0, 1, 0}, {half, 0, half}},
       {{half, half, 0}, {-half, half, 0}, {0, 0, 1}}}};
  for (const Mat3& cb_op : centrings) {
    if (std::ranges::all_of(reflections, [&](const auto& each) {
          return is_whole(project(cb_op, to_vector(each.index)), rounding);
        }))
      return cb_op;
  }
  return identity();
}

}  // namespace braggd
