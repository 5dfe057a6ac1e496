#pragma once

#include <array>
#include <compare>
#include <string_view>

#include "model/vector.hpp"

namespace braggd {

struct Miller {
  int h{}, k{}, l{};
  auto operator<=>(const Miller&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

BRAGGD_HD inline Vec3 to_vector(Miller index) {
  return {static_cast<float>(index.h), static_cast<float>(index.k), static_cast<float>(index.l)};
}

/// a, b, c in angstrom, then alpha, beta, gamma in degrees, as crystallographers write it.
using Cell = std::array<double, 6>;

enum class Bravais { aP, mP, mC, oP, oC, oI, oF, tP, tI, hP, hR, cP, cI, cF };

constexpr std::string_view name(Bravais bravais) {
  constexpr std::array names{"aP", "mP", "mC", "oP", "oC", "oI", "oF",
                             "tP", "tI", "hP", "hR", "cP", "cI", "cF"};
  return names.at(static_cast<std::size_t>(bravais));
}

struct Lattice {
  Bravais bravais{};
  Cell cell{};          // conventional
  Cell reduced_cell{};  // Niggli
  Mat3 a_matrix;        // a*, b*, c* of `cell` at rotation angle 0, in 1/angstrom
  int indexed_spots{};
  double rmsd_px{};
};

}  // namespace braggd
