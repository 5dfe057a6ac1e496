// Converts the pixels of detectors that write signed values to the unsigned values that braggd works with.
#pragma once

#include "model/experiment/frame.hpp"

namespace braggd {

/// A negative flag becomes all ones. With negative noise, every value is raised by the format's zero level,
/// and one that would still be negative is a flag. `stored` holds the bits of the signed value in an unsigned
/// type.
template <class Pixel>
BRAGGD_HD Pixel without_sign(Pixel stored, const ImageFormat& format) {
  constexpr auto all_ones = static_cast<Pixel>(~Pixel{0});
  const auto raised = static_cast<Pixel>(stored + format.zero_level());
  return format.negatives == Negatives::none || raised <= all_ones / 2 + format.zero_level() ? raised
                                                                                             : all_ones;
}

}  // namespace braggd
