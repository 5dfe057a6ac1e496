#include "crystal/indexing/describe.hpp"

#include "crystal/lattice/cell.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"

namespace braggd {

double rmsd_px(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots) {
  double sum = 0;
  for (const IndexedSpot& spot : fit.indexed) {
    const PixelPosition miss = miss_px(fit, reciprocal_spots[spot.reciprocal_spot], spot.index);
    sum += square(miss.x) + square(miss.y);
  }
  return std::sqrt(sum / static_cast<double>(fit.indexed.size()));
}

[[gnu::flatten]] PixelPosition miss_px(const LatticeFit& fit, const ReciprocalSpot& reciprocal_spot,
                                       Miller index) {
  // The variances are tiny, so the direction is scaled up before it is normalised.
  constexpr float against_underflow = 1e6F;
  // Resolve the residual into steps along the detector's fast and slow edges, and a step in the direction in
  // which the lattice point most easily reaches the Ewald sphere.
  const Mat3 covariance = crystal_covariance(fit.spread, reciprocal_spot.q, reciprocal_spot.ray) +
                          travel_covariance(reciprocal_spot.travel);
  const Mat3 step_directions{reciprocal_spot.per_fast_px, reciprocal_spot.per_slow_px,
                             unit(covariance * reciprocal_spot.ray * against_underflow)};
  const Vec3 steps = project(dual(step_directions),
                             shifted_q(reciprocal_spot, fit.shift_px) - fit.a_matrix * to_vector(index));
  return {steps.x, steps.y};
}

Lattice describe_cell(const KnownCrystal& crystal, const std::array<double, 81>& covariance) {
  const Mat3 primitive = dual(symmetrised(crystal.a_matrix, covariance, crystal.symmetry));
  const Mat3 axes = primitive * crystal.symmetry.conventional_cb_op;
  return {crystal.symmetry.bravais, cell_of(axes), cell_of(niggli_axes(primitive)), dual(axes)};
}

Lattice describe(const FoundLattice& lattice, std::span<const ReciprocalSpot> reciprocal_spots) {
  Lattice described = describe_cell(lattice.crystal(), lattice.fit.covariance);
  described.indexed_spots = static_cast<int>(lattice.fit.indexed.size());
  described.rmsd_px = rmsd_px(lattice.fit, reciprocal_spots);
  return described;
}

}  // namespace braggd
