// One atom's term in a structure factor. The CPU and the GPU share this code.
#pragma once

#include <numbers>

#include "crystal/numerics/rounding.hpp"
#include "model/backend/renderer.hpp"

namespace braggd {

/// exp(2 pi i turns), to 1e-6, from the Taylor series of the half angle's sine and cosine. Unlike std::sin
/// and std::cos, these series can be vectorised.
BRAGGD_HD inline Amplitude unit_wave(float turns) {
  const float half_angle = std::numbers::pi_v<float> * (turns - nearest_whole(turns));
  const float h2 = square(half_angle);
  const float sine =
      half_angle *
      (1 - h2 * (1.0F / 6 -
                 h2 * (1.0F / 120 - h2 * (1.0F / 5040 - h2 * (1.0F / 362880 - h2 * (1.0F / 39916800))))));
  const float cosine =
      1 -
      h2 * (1.0F / 2 - h2 * (1.0F / 24 - h2 * (1.0F / 720 - h2 * (1.0F / 40320 - h2 * (1.0F / 3628800)))));
  return {1 - 2 * square(sine), 2 * sine * cosine};
}

/// The Debye-Waller factor.
BRAGGD_HD inline float thermal_falloff(const Atom& atom, const LatticePoint& point) {
  return std::exp(-atom.b_factor * point.stol_squared);
}

BRAGGD_HD inline void add_atom(Amplitude& sum, const Atom& atom, const LatticePoint& point, float falloff) {
  const Amplitude wave = unit_wave(dot(point.index, atom.fractional));
  sum.real += atom.occupancy * falloff * wave.real;
  sum.imaginary += atom.occupancy * falloff * wave.imaginary;
}

}  // namespace braggd
