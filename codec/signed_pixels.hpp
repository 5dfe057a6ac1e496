#pragma once

#include "model/experiment/frame.hpp"

namespace braggd {

/// A stored pixel as the rest of braggd knows it.
template <class Pixel>
BRAGGD_HD Pixel without_sign(Pixel stored, Negatives negatives) {
  constexpr auto all_ones = static_cast<Pixel>(~Pixel{0});
  constexpr Pixel lowest = all_ones / 2 + 1;
  if (negatives == Negatives::none || stored < lowest) return stored;
  return negatives == Negatives::flags || stored == lowest ? all_ones : 0;
}

}  // namespace braggd
