// An exponential and a logarithm of plain arithmetic, which vectorise.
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

/// ln(x), within 1e-6 of its value, for a finite x of at least 1. The exponent gives the whole powers of 2,
/// and the series of the inverse hyperbolic tangent gives the rest.
BRAGGD_INLINE float plain_log(float x) {
  constexpr float ln2 = 0.693147181F;
  constexpr int fraction_bits = 23;
  // Counting the doublings from the square root of a half leaves a number between 0.71 and 1.41.
  constexpr std::int32_t root_half_bits = 0x3F3504F3;
  std::int32_t bits = 0;
  memcpy(&bits, &x, sizeof bits);
  const std::int32_t doublings = (bits - root_half_bits) >> fraction_bits;
  bits -= doublings << fraction_bits;
  memcpy(&x, &bits, sizeof x);
  const float r = (x - 1) / (x + 1), r2 = r * r;
  return static_cast<float>(doublings) * ln2 + r * (2 + r2 * (2.0F / 3 + r2 * (2.0F / 5 + r2 * (2.0F / 7))));
}

}  // namespace braggd
