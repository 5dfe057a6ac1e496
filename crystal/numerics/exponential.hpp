// An exponential of plain arithmetic, which vectorises.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "support/portable.hpp"

namespace braggd {

/// exp(-x), within 1e-6 of its value, for x from 0 to 80. Any other x counts as the nearer end. The whole
/// powers of 2 go straight into the exponent, and a Taylor series gives the rest.
BRAGGD_INLINE float exp_of_minus(float x) {
  constexpr float largest = 80, per_ln2 = 1.44269504F;
  // ln 2 in two parts, of which the first multiplies without rounding (Cody and Waite 1980).
  constexpr float ln2_high = 0.693359375F, ln2_low = -2.12194440e-4F;
  constexpr int exponent_bias = 127, fraction_bits = 23;
  x = x < largest ? std::max(x, 0.0F) : largest;
  const int halvings = static_cast<int>(x * per_ln2 + 0.5F);  // NOLINT(bugprone-incorrect-roundings): x >= 0
  const float r = (static_cast<float>(halvings) * ln2_high - x) + static_cast<float>(halvings) * ln2_low;
  const float series =
      1 + r * (1 + r * (1.0F / 2 + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720))))));
  const std::int32_t bits = (exponent_bias - halvings) << fraction_bits;
  float power = 0;
  memcpy(&power, &bits, sizeof power);
  return series * power;
}

}  // namespace braggd
