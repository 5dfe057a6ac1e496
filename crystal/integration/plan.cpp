#include "crystal/integration/plan.hpp"

#include <algorithm>
#include <vector>

#include "crystal/indexing/describe.hpp"
#include "crystal/integration/spot_shape.hpp"
#include "crystal/numerics/quantile.hpp"

namespace braggd {
namespace {

/// The 1/d to which reflections are predicted, since those too weak to be found as spots still carry signal.
/// The numbers are empirical: going further costs time, and adds mostly noise.
float beyond_the_spots(float inverse_d) {
  constexpr float least_factor = 1.3F;
  constexpr float most_factor = 1.8F;
  constexpr float added_inverse_d_squared = 0.1F;  // a B factor of 30 takes four fifths of the intensity
  return std::clamp(std::sqrt(square(inverse_d) + added_inverse_d_squared), least_factor * inverse_d,
                    most_factor * inverse_d);
}

/// The spots' fit is ruled by the many at high resolution, and can leave a lattice point near the origin with
/// no width at all. Its reflection would then never be predicted.
Spread with_least_widths(Spread spread) {
  constexpr float least_point_sigma = 8e-5F;  // 1/angstrom
  constexpr float least_mosaic_rad = radians(0.02);
  spread.size_variance = std::max(spread.size_variance, square(least_point_sigma));
  spread.mosaic_variance = std::max(spread.mosaic_variance, square(least_mosaic_rad));
  return spread;
}

}  // namespace

IntegrationPlan plan_integration(const FoundLattice& lattice,
                                 std::span<const ReciprocalSpot> reciprocal_spots,
                                 std::span<const Spot> spots, const Experiment& experiment,
                                 std::int64_t frame) {
  constexpr double outermost_quantile = 0.99;  // not the maximum, which one stray spot could set
  const LatticeFit& fit = lattice.fit;
  IntegrationPlan plan{
      .geometry = experiment.geometry,
      .a_matrix =
          transposed(experiment.goniometer.rotation_to_zero(static_cast<double>(frame) + 0.5)) * fit.a_matrix,
      .to_conventional = transposed(lattice.symmetry.conventional_cb_op),
      .spread = with_least_widths(fit.spread),
      .rotation_per_frame = experiment.goniometer.rotation_per_frame()};
  // The detector is moved in its own plane, by the shift that was refined with this lattice.
  plan.geometry.detector.pose.origin_mm = lab_position_mm(experiment.geometry.detector, fit.shift_px);
  // The spots are sorted by resolution.
  const int outermost =
      quantile(fit.indexed, outermost_quantile, [](const IndexedSpot& each) { return each.reciprocal_spot; });
  plan.max_inverse_d = beyond_the_spots(norm(reciprocal_spots[outermost].q));

  constexpr std::size_t most_shape_samples = 256;  // ample for the shape's five parameters
  const std::vector<IndexedSpot> sampled = even_sample(fit.indexed, most_shape_samples);
  const std::vector<PixelPosition> misses = misses_px(fit, sampled, reciprocal_spots);
  std::vector<ShapeSample> samples(misses.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Spot& spot = spots[reciprocal_spots[sampled[i].reciprocal_spot].spot];
    samples[i] = shape_sample(spot, place_of(plan.geometry, spot.centre), misses[i]);
  }
  plan.shape = fit_shape(std::move(samples));
  return plan;
}

}  // namespace braggd
