#include "crystal/indexing/describe.hpp"

#include "crystal/cell.hpp"
#include "crystal/indexing/conventional_cell.hpp"
#include "crystal/indexing/lattice_symmetry.hpp"
#include "crystal/spread.hpp"

namespace braggd {
namespace {

double rmsd_px(const LatticeFit& fit, std::span<const Observation> observations) {
  double sum = 0;
  for (const IndexedSpot& spot : fit.indexed) {
    const PixelPosition miss = miss_px(fit, observations[spot.observation], spot.index);
    sum += square(miss.x) + square(miss.y);
  }
  return std::sqrt(sum / static_cast<double>(fit.indexed.size()));
}

Mat3 transposed(const Mat3& m) {
  return {{m.a.x, m.b.x, m.c.x}, {m.a.y, m.b.y, m.c.y}, {m.a.z, m.b.z, m.c.z}};
}

}  // namespace

PixelPosition miss_px(const LatticeFit& fit, const Observation& observation, Miller index) {
  // Split the residual into steps on the detector, and the slide that brings the point onto the sphere.
  const Mat3 covariance =
      crystal_covariance(fit.spread, observation.q, observation.ray) + sweep_covariance(observation.sweep);
  const Mat3 ways{observation.per_fast_px, observation.per_slow_px,
                  unit(covariance * observation.ray * 1e6F)};
  const Vec3 steps =
      project(dual(ways), shifted_q(observation, fit.shift_px) - fit.a_matrix * to_vector(index));
  return {steps.x, steps.y};
}

DescribedLattice describe(const LatticeFit& fit, std::span<const Observation> observations) {
  const LatticeSymmetry symmetry = find_lattice_symmetry(fit.a_matrix, fit.covariance);
  const Mat3 primitive = dual(symmetry.a_matrix);
  const Mat3 reduced = niggli_axes(primitive);
  const ConventionalSetting setting = conventional_setting(primitive, symmetry.rotations);
  const Mat3 axes = setting.bravais == Bravais::aP ? reduced : primitive * setting.axes;
  return {{setting.bravais, cell_of(axes), cell_of(reduced), dual(axes), static_cast<int>(fit.indexed.size()),
           rmsd_px(fit, observations)},
          transposed(axes) * symmetry.a_matrix};
}

}  // namespace braggd
