// Converts the pixels of detectors that write signed values to the unsigned values that braggd works with.
#pragma once

#include "model/experiment/frame.hpp"

namespace braggd {

/// A negative flag becomes all ones, and negative noise becomes 0. Other values are unchanged. `stored` holds
/// the bits of the signed value in an unsigned type.
template <class Pixel>
BRAGGD_HD Pixel without_sign(Pixel stored, Negatives negatives) {
  constexpr auto all_ones = static_cast<Pixel>(~Pixel{0});
  constexpr Pixel most_negative = all_ones / 2 + 1;
  if (negatives == Negatives::none || stored < most_negative) return stored;
  return negatives == Negatives::flags || stored == most_negative ? all_ones : 0;
}

}  // namespace braggd
