#include "crystal/indexing/describe.hpp"

#include "crystal/cell.hpp"
#include "crystal/indexing/lattice_symmetry.hpp"

namespace braggd {

double rmsd_px(const LatticeFit& fit, std::span<const Observation> observations) {
  double sum = 0;
  for (const IndexedSpot& spot : fit.indexed) {
    const PixelPosition miss = miss_px(fit, observations[spot.observation], spot.index);
    sum += square(miss.x) + square(miss.y);
  }
  return std::sqrt(sum / static_cast<double>(fit.indexed.size()));
}

[[gnu::flatten]] PixelPosition miss_px(const LatticeFit& fit, const Observation& observation, Miller index) {
  // Split the residual into steps on the detector, and the slide that brings the point onto the sphere.
  const Mat3 covariance =
      crystal_covariance(fit.spread, observation.q, observation.ray) + sweep_covariance(observation.sweep);
  const Mat3 ways{observation.per_fast_px, observation.per_slow_px,
                  unit(covariance * observation.ray * 1e6F)};
  const Vec3 steps =
      project(dual(ways), shifted_q(observation, fit.shift_px) - fit.a_matrix * to_vector(index));
  return {steps.x, steps.y};
}

Lattice describe_cell(const KnownCrystal& crystal, const std::array<double, 81>& covariance) {
  const Mat3 primitive = dual(symmetrised(crystal.a_matrix, covariance, crystal.symmetry));
  const Mat3 axes = primitive * crystal.symmetry.conventional_axes;
  return {crystal.symmetry.bravais, cell_of(axes), cell_of(niggli_axes(primitive)), dual(axes)};
}

Lattice describe(const FoundLattice& lattice, std::span<const Observation> observations) {
  Lattice described = describe_cell(lattice.crystal(), lattice.fit.covariance);
  described.indexed_spots = static_cast<int>(lattice.fit.indexed.size());
  described.rmsd_px = rmsd_px(lattice.fit, observations);
  return described;
}

}  // namespace braggd
