#include "crystal/indexing/describe.hpp"

#include "crystal/indexing/indexed_packs.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"

namespace braggd {
namespace {

/// Resolves each residual into steps along the panel's fast and slow edges, and a step in the direction in
/// which the lattice point most easily reaches the Ewald sphere.
BRAGGD_VECTORISED Vec3Pack<cpu_pack_size> resolve_misses(const Spread spread,
                                                         const IndexedPack& __restrict pack) {
  // The variances are tiny, so the direction is scaled up before it is normalised.
  constexpr float against_underflow = 1e6F;
  Vec3Pack<cpu_pack_size> steps;
  for (int slot = 0; slot < cpu_pack_size; ++slot) {
    const Vec3 ray = pack.ray[slot];
    const Mat3 covariance =
        crystal_covariance(spread, pack.q[slot], ray) + travel_covariance(pack.travel[slot]);
    const Mat3 step_directions{pack.per_x_px[slot], pack.per_y_px[slot],
                               unit(covariance * ray * against_underflow)};
    steps.set(slot, project(dual(step_directions), pack.residual[slot]));
  }
  return steps;
}

}  // namespace

std::vector<PixelPosition> misses_px(const LatticeFit& fit, std::span<const IndexedSpot> spots,
                                     std::span<const ReciprocalSpot> reciprocal_spots) {
  std::vector<PixelPosition> misses;
  misses.reserve(spots.size());
  for_each_pack(fit, spots, reciprocal_spots, [&](const IndexedPack& pack) {
    const Vec3Pack<cpu_pack_size> steps = resolve_misses(fit.spread, pack);
    for (int slot = 0; slot < pack.used; ++slot) misses.push_back({steps.x[slot], steps.y[slot]});
  });
  return misses;
}

double rmsd_px(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots) {
  double sum = 0;
  for (const auto [x, y] : misses_px(fit, fit.indexed, reciprocal_spots)) sum += square(x) + square(y);
  return std::sqrt(sum / static_cast<double>(fit.indexed.size()));
}

std::vector<PixelPosition> misses_within_panels(const LatticeFit& fit, std::span<const IndexedSpot> spots,
                                                std::span<const ReciprocalSpot> reciprocal_spots) {
  constexpr float largest_panel_error_px = 5;  // over three sigmas of a panel's prior
  std::vector<PixelPosition> misses = misses_px(fit, spots, reciprocal_spots);
  const auto panel_of = [&](std::size_t i) { return reciprocal_spots[spots[i].reciprocal_spot].panel; };
  if (spots.empty() || panel_of(0) < 0) return misses;
  std::vector<Vec3> sums(most_panels);  // by panel: of x, y and 1
  for (std::size_t i = 0; i < spots.size(); ++i)
    sums[panel_of(i)] = sums[panel_of(i)] + Vec3{misses[i].x, misses[i].y, 1};
  for (std::size_t i = 0; i < spots.size(); ++i) {
    const Vec3 others = sums[panel_of(i)] - Vec3{misses[i].x, misses[i].y, 1};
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
