// Groups of rotations, in whole numbers of a primitive cell's axes, and the reflections that they relate.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "model/experiment/lattice.hpp"

namespace braggd {

/// They act on fractional coordinates. The identity comes first.
using PointGroup = std::vector<Mat3>;

int order_of(const Mat3& rotation);

/// The shortest lattice vector along a rotation's axis.
Vec3 axis_of(const Mat3& rotation);

bool holds(const PointGroup& group, const Mat3& rotation);
bool is_same_group(const PointGroup& first, const PointGroup& second);

/// The group that the generators make; empty if it is larger than any lattice's.
PointGroup closure(const std::vector<Mat3>& generators);

/// The rotations that a reduced cell nearly has.
PointGroup lattice_group(const Mat3& reduced_axes, double widest_obliquity_deg);

/// Smallest first.
std::vector<PointGroup> subgroups(const PointGroup& lattice);

/// The part of `lattice` that a crystal's own rotations demand of its cell.
PointGroup demanded_symmetry(const PointGroup& crystal, const PointGroup& lattice);

/// Axes, oriented alike, whose cell has the symmetry exactly.
Mat3 with_symmetry(const Mat3& axes, const PointGroup& group);

/// A reflection's place among those that a group and Friedel's law make equivalent.
struct Orbit {
  std::int64_t key{};  // the same for all of them, and for no other
  int friedel_sign{};  // 1 if only Friedel's law leads here from the first; 0 for centric reflections
  int epsilon{};       // how many rotations leave it in place
};

class Orbits {
 public:
  explicit Orbits(const PointGroup& group);

  [[nodiscard]] Orbit of(Miller index) const {
    std::int64_t highest = 0;
    std::int64_t lowest = 0;
    int epsilon = 0;
    const std::int64_t own = packed(forms_.front(), index);
    for (const Form& form : forms_) {
      const std::int64_t key = packed(form, index);
      highest = std::max(highest, key);
      lowest = std::min(lowest, key);
      epsilon += key == own ? 1 : 0;
    }
    return {std::max(highest, -lowest), -lowest > highest ? 1 : 0, epsilon};
  }

 private:
  /// An index packed into one number is linear in h, k and l, and so is that of its image under a rotation.
  using Form = std::array<std::int64_t, 3>;
  static std::int64_t packed(const Form& form, Miller index) {
    return form[0] * index.h + form[1] * index.k + form[2] * index.l;
  }

  std::vector<Form> forms_;
};

}  // namespace braggd
