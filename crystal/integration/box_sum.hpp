// Integrates a reflection on one frame, as if it had no neighbours.
#pragma once

#include "crystal/integration/profile_fit.hpp"
#include "crystal/integration/shoebox_sums.hpp"

namespace braggd {

BRAGGD_HD inline Reflection with_intensity(Reflection reflection, const ShoeboxIntensity& measured) {
  reflection.background = measured.background;
  reflection.intensity = measured.box_sum;
  reflection.sigma = measured.box_sigma;
  reflection.fitted = measured.fitted;
  reflection.fitted_sigma =
      std::sqrt(square(measured.fitted_sigma) + square(measured.profile_error * measured.fitted));
  reflection.state = ReflectionState::integrated;
  if ((measured.flags & lacks_background) != 0) reflection.state = ReflectionState::no_background;
  if ((measured.flags & has_masked_pixels) != 0) reflection.state = ReflectionState::incomplete;
  if ((measured.flags & has_saturated_pixels) != 0) reflection.state = ReflectionState::saturated;
  // A zinger's level was left out, and its share of the profile is put back.
  if (reflection.state == ReflectionState::integrated && measured.recorded > 0) {
    reflection.fitted /= measured.recorded;
    reflection.fitted_sigma /= measured.recorded;
  }
  return reflection;
}

/// Fills in the intensities, background and state of a predicted reflection. Only the team's first member
/// gets the result.
template <class Team>
BRAGGD_HD Reflection box_sum(const ImageView& whole, const IntegrationPlan& plan,
                             const Reflection& reflection) {
  const ImageView image = on_panel(whole, panel_box_at(plan.geometry.panels, reflection.centre));
  const ShoeboxSlice slice = still_slice(shape_at(plan.shape, place_of(plan.geometry, reflection.centre)),
                                         reflection.centre, still_radii());
  ShoeboxSums sums;
  add_levels<Team>(image, slice, {}, still_radii(), sums);
  add_ring<Team>(image, slice, {}, still_radii(), sums);
  return with_intensity(reflection, fit_shoebox(sums, uncorrected_profile()));
}

}  // namespace braggd
