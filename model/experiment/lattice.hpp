// Indices, cells and lattices. A matrix's name says which space it is in:
//
//   axes       direct space: its columns are a, b and c, in angstrom
//   a_matrix   reciprocal space: its columns are a*, b* and c*, in 1/angstrom, so q = a_matrix * hkl
//   cb_op      index space: a change of basis, whose columns are the new axes as multiples of the old ones
//   rotation   index space: a symmetry operation, which acts on fractional coordinates
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "support/vector.hpp"

namespace braggd {

struct Miller {
  int h{}, k{}, l{};
  auto operator<=>(const Miller&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

BRAGGD_HD inline Vec3 to_vector(Miller index) {
  return {static_cast<float>(index.h), static_cast<float>(index.k), static_cast<float>(index.l)};
}

/// One number for an index, which sorts as the indices do.
inline std::int64_t index_key(Miller index) {
  constexpr std::int64_t room = 1 << 20;  // far more than the range of any index
  return (index.h * room + index.k) * room + index.l;
}

/// a, b, c in angstrom, then alpha, beta, gamma in degrees, as crystallographers write it.
using Cell = std::array<double, 6>;

enum class Bravais { aP, mP, mC, oP, oC, oI, oF, tP, tI, hP, hR, cP, cI, cF };

constexpr std::string_view name(Bravais bravais) {
  constexpr std::array names{"aP", "mP", "mC", "oP", "oC", "oI", "oF",
                             "tP", "tI", "hP", "hR", "cP", "cI", "cF"};
  return names.at(static_cast<std::size_t>(bravais));
}

/// A lattice's symmetry. The matrices are integer, and refer to its primitive axes.
struct LatticeClass {
  Bravais bravais{};
  std::vector<Mat3> rotations{identity()};  // acting on fractional coordinates
  Mat3 conventional_cb_op = identity();
};

/// A crystal whose cell is known. In a rotation series, its orientation is known too.
struct KnownCrystal {
  Mat3 a_matrix;  // primitive a*, b*, c* at rotation angle 0
  LatticeClass symmetry;
};

/// A lattice with weak reflections between those of a smaller cell, which are strong.
struct Superlattice {
  KnownCrystal strong, larger;
  /// From the strong lattice's axes to the larger one's. The first is for these two crystals. Another crystal
  /// may need any of them, if the larger cell lacks some of the smaller one's symmetry.
  std::vector<Mat3> cb_ops;
};

/// One indexing solution, as it is reported.
struct Lattice {
  Bravais bravais{};
  Cell cell{};          // conventional
  Cell reduced_cell{};  // Niggli
  Mat3 a_matrix;        // a*, b*, c* of `cell` at rotation angle 0, in 1/angstrom
  int indexed_spots{};
  double rmsd_px{};                 // between the indexed spots and their predicted positions
  std::optional<Cell> cell_sigmas;  // of `cell`, once it has been refined against a sweep
};

}  // namespace braggd
