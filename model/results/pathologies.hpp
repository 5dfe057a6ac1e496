// What the merged intensities show to be wrong with a crystal. Operators and vectors refer to the merged
// axes.
#pragma once

#include <array>
#include <optional>
#include <string>

namespace braggd {

struct Twinning {
  double mean_l{};  // the L test's <|L|>: 0.5 if untwinned, 0.375 for a perfect twin
  double fraction{};
  bool suspected{};
  bool ruled_out{};  // this and `suspected` are both false while there are too few reflections to tell
  std::string law;   // such as "k,h,-l"; empty unless a rotation outside the point group explains the twin
};

/// A rotation of the lattice that the intensities obey nearly, but not as well as they obey true symmetry.
struct PseudoSymmetry {
  std::string rotation;      // such as "k,h,-l"
  std::string higher_group;  // the space group that the rotation would give
  double cc{};               // of the intensities that it relates, corrected for noise
};

/// A large peak of the Patterson function, away from the origin.
struct PseudoTranslation {
  std::array<double, 3> vector{};  // fractional
  double length{};                 // angstrom
  double height{};                 // as a fraction of the origin peak
};

/// A fall-off with resolution that depends markedly on the direction.
struct AnisotropicFalloff {
  std::array<double, 3> b_factors{};  // square angstrom: the principal values less their mean, ascending
  std::array<double, 3> weakest{};    // the direction of the largest, as indices of which the largest is 1
};

struct Pathologies {
  std::optional<Twinning> twinning;
  std::optional<PseudoSymmetry> pseudo_symmetry;
  std::optional<PseudoTranslation> pseudo_translation;
  std::optional<AnisotropicFalloff> anisotropy;
};

}  // namespace braggd
