// One term of a structure factor.
#pragma once

#include <numbers>

#include "crystal/rounding.hpp"
#include "model/renderer.hpp"

namespace braggd {

BRAGGD_HD inline void add_atom(Amplitude& sum, const Atom& atom, const LatticePoint& point) {
  const float turns = dot(point.index, atom.fractional);
  const float phase = 2 * std::numbers::pi_v<float> * (turns - nearest_whole(turns));
  const float weight = atom.occupancy * std::exp(-atom.b_factor * point.stol_squared);
  sum.real += weight * std::cos(phase);
  sum.imaginary += weight * std::sin(phase);
}

}  // namespace braggd
