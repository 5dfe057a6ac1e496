#include "crystal/serial/listed_stills.hpp"

#include <algorithm>

#include "crystal/lattice/cell.hpp"
#include "crystal/lattice/centring.hpp"

namespace braggd {

bool add_listed_crystal(ListedCrystal crystal, StillsRun& run) {
  if (crystal.reflections.size() < fewest_to_show_centring) return false;
  const Mat3 axes = dual(crystal.a_matrix);
  const Mat3 reduced = niggli_axes(axes * primitive_cb_op_of(crystal.reflections));
  const Mat3 cb_op = in_terms_of(axes, reduced);
  const float radius = 1 / crystal.wavelength;
  float max_inverse_d = 0;
  for (Reflection& each : crystal.reflections) {
    const Vec3 q = crystal.a_matrix * to_vector(each.index);
    each.ewald_offset = norm(run.geometry.beam * radius + q) - radius;
    each.index = reindexed(each.index, cb_op);
    max_inverse_d = std::max(max_inverse_d, norm(q));
  }
  const Still still{.frame = crystal.frame,
                    .a_matrix = dual(reduced),
                    .spread = crystal.spread,
                    .conventional_cb_op = identity(),
                    .resolution = 1 / max_inverse_d,
                    .wavelength = crystal.wavelength,
                    .first_reflection = run.reflections.count,
                    .reflections = std::ssize(crystal.reflections)};
  run.stills.append({&still, 1});
  run.reflections.append(crystal.reflections);
  return true;
}

}  // namespace braggd
