#include "crystal/scaling/harmonics.hpp"

namespace braggd {
namespace {

/// The coefficients of the recurrence in l for the normalised associated Legendre functions. The factor
/// sin^m(theta) is left out, because (x + i y)^m supplies it.
struct Recurrence {
  std::array<float, surface_order + 1> first{};  // by m: the value at l = m
  /// By m and l: P(l) = rise[l] * (z P(l - 1) - fall[l - 1] P(l - 2)), where fall is 1 / rise.
  std::array<std::array<float, surface_order + 1>, surface_order + 1> rise{}, fall{};

  Recurrence() {
    double value = 1;
    for (int m = 0; m <= surface_order; ++m) {
      if (m > 0) value *= std::sqrt((2 * m + 1.0) / (m == 1 ? 1 : 2 * m));
      first[m] = static_cast<float>(value);
      for (int l = m + 1; l <= surface_order; ++l) {
        rise[m][l] = static_cast<float>(std::sqrt((4.0 * l * l - 1) / (l * l - m * m)));
        fall[m][l] = 1 / rise[m][l];
      }
    }
  }
};

}  // namespace

Surface harmonics_of(Vec3 direction) {
  static const Recurrence recurrence;
  Surface harmonics{};
  float cosine = 1;  // the real and imaginary parts of (x + i y)^m
  float sine = 0;
#pragma GCC unroll 16
  for (int m = 0; m <= surface_order; ++m) {
    float legendre = recurrence.first[m];
    float lower = 0;
#pragma GCC unroll 16
    for (int l = m; l <= surface_order; ++l) {
      if (l > m) {
        const float next = recurrence.rise[m][l] * (direction.z * legendre - lower);
        lower = legendre * recurrence.fall[m][l];
        legendre = next;
      }
      if (l > 0) harmonics[l * l + l - 1 + m] = legendre * cosine;
      if (m > 0) harmonics[l * l + l - 1 - m] = legendre * sine;
    }
    const float next_cosine = cosine * direction.x - sine * direction.y;
    sine = sine * direction.x + cosine * direction.y;
    cosine = next_cosine;
  }
  return harmonics;
}

}  // namespace braggd
