#include "crystal/integration/crowded_still.hpp"

#include <algorithm>

#include "crystal/indexing/ice.hpp"
#include "crystal/integration/box_sum.hpp"
#include "crystal/integration/neighbours.hpp"
#include "crystal/integration/overlap_fit.hpp"
#include "crystal/lattice/cell.hpp"

namespace braggd {
namespace {

/// Whether the spots of one lattice can come so close that their signal ellipses overlap. Further out the
/// spots are larger, but their spacing grows too.
bool has_close_spots(const IntegrationPlan& plan) {
  const Detector& detector = plan.geometry.detector;
  const Mat3 reduced = niggli_axes(plan.a_matrix);
  const float spacing_px = std::min({norm(reduced.a), norm(reduced.b), norm(reduced.c)}) *
                           plan.geometry.wavelength * distance_mm(detector) / detector.pixel_fast_mm;
  const Covariance halfway_out = shape_at(plan.shape, {{static_cast<float>(detector.width) / 4, 0}});
  return spacing_px < 2 * still_radii().signal * std::sqrt(std::max(halfway_out.xx, halfway_out.yy));
}

std::vector<PredictedReflection> still_predictions(std::span<const IndexedCrystal> crystals,
                                                   std::span<const IntegrationPlan> plans, IceRings ice) {
  constexpr int flanks = 3;  // on each side; more would average the ice's grains better, but further away
  std::vector<PredictedReflection> predictions;
  for (std::size_t i = 0; i < crystals.size(); ++i) {
    const IntegrationPlan& plan = plans[i];
    const Mat3 a_matrix = plan.a_matrix * transposed(dual(plan.to_conventional));
    for (const Reflection& each : crystals[i].reflections) {
      const SpotPlace place = place_of(plan.geometry, each.centre);
      const Covariance shape = shape_at(plan.shape, place);
      const bool is_on_ring = touches_ice_ring(ice, plan.geometry, norm(a_matrix * to_vector(each.index)),
                                               shape, still_radii().ring_outer);
      predictions.push_back({.centre = each.centre,
                             .shape = shape,
                             .flank = is_on_ring ? flanks : 0,
                             .from_beam = place.from_beam,
                             .panel = panel_box_at(plan.geometry.panels, each.centre)});
    }
  }
  return predictions;
}

ShoeboxIntensity fit_with_neighbours(const ShoeboxPlan& plan, const PlanSums& sums, int prediction) {
  Profile profile = uncorrected_profile();
  profile.graininess = 0.5F;  // empirical: an ice ring is a string of grains, each about as large as a spot
  const ShoeboxSums& own = sums.shoeboxes[prediction];
  Overlaps overlaps;
  for (int place = plan.first_overlap[prediction]; place < plan.first_overlap[prediction + 1]; ++place) {
    const int other =
        plan.neighbours[plan.first_neighbour[prediction] + place - plan.first_overlap[prediction]];
    overlaps.add(sums.overlaps[place], amplitude_prior(sums.shoeboxes[other], profile), profile, own,
                 profile);
  }
  return fit_shoebox(own, profile, overlaps);
}

}  // namespace

void resolve_overlaps_and_ice(std::span<IndexedCrystal> crystals, std::span<const IntegrationPlan> plans,
                              IceRings ice, Lane& lane, int image) {
  if (crystals.empty() || (crystals.size() == 1 && ice.none() && !has_close_spots(plans.front()))) return;
  const ShoeboxPlan plan = with_neighbours(still_predictions(crystals, plans, ice), still_radii());
  const PlanSums sums = lane.sum_still_shoeboxes(image, plan);
  int prediction = 0;
  for (IndexedCrystal& crystal : crystals) {
    for (Reflection& reflection : crystal.reflections) {
      if (plan.predictions[prediction].flank > 0 ||
          plan.first_neighbour[prediction + 1] > plan.first_neighbour[prediction])
        reflection = with_intensity(reflection, fit_with_neighbours(plan, sums, prediction));
      ++prediction;
    }
  }
}

}  // namespace braggd
