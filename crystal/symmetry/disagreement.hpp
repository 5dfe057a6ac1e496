// Measures how far pairs of intensities differ beyond their errors, relative to their own sum. The measure is
// 0 for equivalent reflections, 1 for unrelated ones, and (1 - 2 * fraction)^2 for the mates of a twin.
// Unlike a correlation, it is not lowered by what both members share, such as anisotropy or a weak parity
// class. It is D in docs/methods-symmetry.md.
#pragma once

#include <span>

namespace braggd {

/// Two normalised intensities.
struct IntensityPair {
  float sum{}, difference{};
  float variance{};  // of either the sum or the difference
};

struct Disagreement {
  double value{};
  double noise{};  // what the errors add to the measure; it has been subtracted from `value`
  double pairs{};  // how many pairs of equal weight would be as precise; 0 if nothing was measured

  [[nodiscard]] bool is_measured() const { return pairs > 0; }
  /// The standard error if the true disagreement is `level`. It allows for errors in the sigmas.
  [[nodiscard]] double sigma_at(double level) const;
  [[nodiscard]] double sigma() const { return sigma_at(value); }
};

/// Pairs that differ far more than the others are left out, so that shadows and zingers do not count.
Disagreement disagreement_of(std::span<const IntensityPair> pairs);

/// The correlation of the pairs' members, corrected for noise. Each must be divided by its own expected
/// value.
double noise_free_cc(std::span<const IntensityPair> pairs);

}  // namespace braggd
