#include "crystal/indexing/describe.hpp"

#include <map>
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
  // Resolve the residual into steps along the panel's fast and slow edges, and a step in the direction in
  // which the lattice point most easily reaches the Ewald sphere.
  const Mat3 covariance = crystal_covariance(fit.spread, reciprocal_spot.q, reciprocal_spot.ray) +
                          travel_covariance(reciprocal_spot.travel);
  const Mat3 step_directions{reciprocal_spot.per_x_px, reciprocal_spot.per_y_px,
                             unit(covariance * reciprocal_spot.ray * against_underflow)};
  const Vec3 steps = project(dual(step_directions),
                             shifted_q(reciprocal_spot, fit.shift_px) - fit.a_matrix * to_vector(index));
  return {steps.x, steps.y};
}

std::vector<PixelPosition> misses_within_panels(const LatticeFit& fit, std::span<const IndexedSpot> spots,
                                                std::span<const ReciprocalSpot> reciprocal_spots) {
  constexpr float largest_panel_error_px = 5;  // over three sigmas of a panel's prior
  std::vector<PixelPosition> misses;
  misses.reserve(spots.size());
  std::map<int, Vec3> sums;  // by panel: of x, y and 1
  for (const IndexedSpot& spot : spots) {
    const ReciprocalSpot& own = reciprocal_spots[spot.reciprocal_spot];
    const auto [x, y] = misses.emplace_back(miss_px(fit, own, spot.index));
    if (own.panel >= 0) sums[own.panel] = sums[own.panel] + Vec3{x, y, 1};
  }
  for (std::size_t i = 0; i < spots.size() && !sums.empty(); ++i) {
    const Vec3 others =
        sums.at(reciprocal_spots[spots[i].reciprocal_spot].panel) - Vec3{misses[i].x, misses[i].y, 1};
    const auto mean = [&](float sum) {
      return std::clamp(sum / std::max(others.z, 1.0F), -largest_panel_error_px, largest_panel_error_px);
    };
    misses[i] = {misses[i].x - mean(others.x), misses[i].y - mean(others.y)};
  }
  return misses;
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
