#include "crystal/integration/plan.hpp"

#include <algorithm>
#include <vector>

#include "crystal/indexing/describe.hpp"
#include "crystal/integration/spot_shape.hpp"
#include "crystal/numerics/quantile.hpp"

namespace braggd {

IntegrationPlan plan_integration(const FoundLattice& lattice,
                                 std::span<const ReciprocalSpot> reciprocal_spots,
                                 std::span<const Spot> spots, const Experiment& experiment,
                                 std::int64_t frame) {
  // Reflections that are too weak to be found as spots still carry signal, so prediction goes this many times
  // as far in 1/d as the indexed spots. Empirical: a larger factor costs time, and adds mostly noise.
  constexpr float beyond_the_spots = 1.3F;
  constexpr double outermost_quantile = 0.99;  // not the maximum, which one stray spot could set
  const LatticeFit& fit = lattice.fit;
  IntegrationPlan plan{
      .geometry = experiment.geometry,
      .a_matrix =
          transposed(experiment.goniometer.rotation_to_zero(static_cast<double>(frame) + 0.5)) * fit.a_matrix,
      .to_conventional = transposed(lattice.symmetry.conventional_cb_op),
      .spread = fit.spread,
      .rotation_per_frame = experiment.goniometer.rotation_per_frame()};
  // The detector is moved in its own plane, by the shift that was refined with this lattice.
  plan.geometry.detector.pose.origin_mm = lab_position_mm(experiment.geometry.detector, fit.shift_px);
  plan.max_inverse_d =
      beyond_the_spots * quantile(fit.indexed, outermost_quantile, [&](const IndexedSpot& each) {
        return norm(reciprocal_spots[each.reciprocal_spot].q);
      });

  const PixelPosition centre = beam_centre(plan.geometry);
  std::vector<ShapeSample> samples;
  for (const IndexedSpot& indexed : fit.indexed) {
    const ReciprocalSpot& reciprocal_spot = reciprocal_spots[indexed.reciprocal_spot];
    samples.push_back(
        shape_sample(spots[reciprocal_spot.spot], miss_px(fit, reciprocal_spot, indexed.index)));
  }
  plan.shape = fit_shape(std::move(samples), centre);
  return plan;
}

}  // namespace braggd
