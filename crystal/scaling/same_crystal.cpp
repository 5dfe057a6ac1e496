#include "crystal/scaling/same_crystal.hpp"

#include <algorithm>
#include <cmath>

#include "crystal/lattice/cell.hpp"

namespace braggd {

std::optional<Mat3> same_crystal_rotation(const Sweep& sweep, const Sweep& other, const PointGroup& lattice) {
  // About 2 degrees: more than a goniometer's errors, yet under one pair of crystals in 10,000 agrees by
  // chance.
  constexpr float alike_within = 0.035F;
  const auto is_placed = [](const Sweep& each) { return each.oriented && each.goniometer.mount; };
  if (!is_placed(sweep) || !is_placed(other)) return std::nullopt;
  const auto axes_on_sample = [](const Sweep& each) {
    return transposed(*each.goniometer.mount) * dual(each.a_matrix);
  };
  const Mat3 wanted = axes_on_sample(other);
  const auto is_near = [](Vec3 axis, Vec3 model) { return norm(axis - model) < alike_within * norm(model); };
  for (const Mat3& rotation : lattice) {
    const Mat3 axes = axes_on_sample(sweep) * rotation;
    if (is_near(axes.a, wanted.a) && is_near(axes.b, wanted.b) && is_near(axes.c, wanted.c)) return rotation;
  }
  return std::nullopt;
}

std::vector<int> absorption_owners(std::span<const Sweep> sweeps) {
  constexpr float same_wavelength_within = 0.01F;  // relative; absorption changes three times as much
  std::vector<int> owners;
  for (const Sweep& sweep : sweeps) {
    const auto absorbs_alike = [&](const Sweep& other) {
      return &other == &sweep ||
             (std::fabs(other.geometry.wavelength / sweep.geometry.wavelength - 1) < same_wavelength_within &&
              same_crystal_rotation(sweep, other, {identity()}));
    };
    const auto first = static_cast<std::size_t>(std::ranges::find_if(sweeps, absorbs_alike) - sweeps.begin());
    owners.push_back(first < owners.size() ? owners[first] : static_cast<int>(first));
  }
  return owners;
}

}  // namespace braggd
