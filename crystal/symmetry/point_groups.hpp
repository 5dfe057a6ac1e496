// Point groups, as integer matrices on a primitive cell's axes, and the reflections that they make
// equivalent.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "model/experiment/lattice.hpp"

namespace braggd {

/// A group of proper rotations, which act on fractional coordinates. The identity comes first.
using PointGroup = std::vector<Mat3>;

int order_of(const Mat3& rotation);

/// The shortest lattice vector along a rotation's axis.
Vec3 axis_of(const Mat3& rotation);

Mat3 inverse_rotation(const Mat3& rotation);

bool holds(const PointGroup& group, const Mat3& rotation);
bool is_same_group(const PointGroup& first, const PointGroup& second);

/// The group that the generators generate. Empty if it is larger than any lattice's point group.
PointGroup closure(const std::vector<Mat3>& generators);

/// The rotations that relate the same pairs of `group`'s unique reflections as this one does: its products
/// with the group on either side, and their inverses.
std::vector<Mat3> double_coset(const Mat3& rotation, const PointGroup& group);

/// The alternative indexings: one rotation of `group` from each coset of `subgroup`. The identity comes
/// first.
std::vector<Mat3> indexing_choices(const PointGroup& group, const PointGroup& subgroup);

/// The rotations that a reduced cell nearly has.
PointGroup lattice_group(const Mat3& reduced_axes, double widest_obliquity_deg);

/// Every subgroup, including the whole group, with the smallest first.
std::vector<PointGroup> subgroups(const PointGroup& lattice);

/// The subgroup of `lattice` that a crystal's point group forces on its cell. For example, 4 forces 422.
PointGroup required_holohedry(const PointGroup& crystal, const PointGroup& lattice);

/// Returns axes in nearly the same orientation whose cell has the group's symmetry exactly.
Mat3 with_symmetry(const Mat3& axes, const PointGroup& group);

/// A reflection's place in its orbit, which is the set of its symmetry equivalents and their Friedel mates.
/// The plus mate here is the one that a rotation takes to the highest packed index. It need not be the I(+)
/// of the space group's asymmetric unit.
struct Orbit {
  std::int64_t key{};  // identifies the unique reflection: it is the orbit's highest packed index
  int friedel_sign{};  // 0 or 1, for the two Friedel mates; always 0 for a centric reflection
  int epsilon{};       // the number of rotations that leave the index unchanged
};

/// Maps Miller indices to unique reflections under a point group.
class Orbits {
 public:
  explicit Orbits(const PointGroup& group);

  [[nodiscard]] Orbit of(Miller index) const {
    std::int64_t highest = 0;
    std::int64_t lowest = 0;
    int epsilon = 0;
    const std::int64_t own = packed(coefficients_.front(), index);
    for (const KeyCoefficients& coefficients : coefficients_) {
      const std::int64_t key = packed(coefficients, index);
      highest = std::max(highest, key);
      lowest = std::min(lowest, key);
      epsilon += key == own ? 1 : 0;
    }
    return {std::max(highest, -lowest), -lowest > highest ? 1 : 0, epsilon};
  }

 private:
  /// An index that is packed into one number is a linear function of h, k and l, and so is its image under a
  /// rotation. These are that function's three coefficients for one rotation.
  using KeyCoefficients = std::array<std::int64_t, 3>;
  static std::int64_t packed(const KeyCoefficients& coefficients, Miller index) {
    return coefficients[0] * index.h + coefficients[1] * index.k + coefficients[2] * index.l;
  }

  std::vector<KeyCoefficients> coefficients_;
};

}  // namespace braggd
