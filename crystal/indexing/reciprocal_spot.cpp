#include "crystal/indexing/reciprocal_spot.hpp"

#include <algorithm>

#include "crystal/numerics/radix_order.hpp"

namespace braggd {
namespace {

/// Its callees are inlined, so that the calls of `change_of_q` share their common terms.
BRAGGD_VECTORISED ReciprocalSpot reciprocal_spot_at(const Experiment& experiment, PixelPosition at,
                                                    const Mat3& to_angle_zero) {
  const Geometry& geometry = experiment.geometry;
  const int panel = geometry.table ? panel_number(geometry.table->panels, at) : -1;
  const Detector plane =
      panel < 0 ? geometry.detector : plane_of(geometry.detector, geometry.table->panels[panel]);
  const Vec3 ray = ray_to(plane, at);
  const Vec3 q = to_angle_zero * scattering_vector(geometry, ray);
  const Vec3 position_mm = lab_position_mm(plane, at);
  const auto per_px = [&](Vec3 edge, float pixel_mm) {
    return to_angle_zero * change_of_q(geometry.wavelength, position_mm, edge * pixel_mm);
  };
  ReciprocalSpot spot{q, to_angle_zero * ray, cross(experiment.goniometer.rotation_per_frame(), q),
                      per_px(geometry.detector.pose.fast, plane.pixel_fast_mm),
                      per_px(geometry.detector.pose.slow, plane.pixel_slow_mm)};
  if (panel < 0) return spot;
  spot.panel = panel;
  spot.per_x_px = per_px(plane.pose.fast, plane.pixel_fast_mm);
  spot.per_y_px = per_px(plane.pose.slow, plane.pixel_slow_mm);
  return spot;
}

}  // namespace

Vec3 change_of_q(float wavelength, Vec3 position_mm, Vec3 step_mm) {
  const float length_squared = dot(position_mm, position_mm);
  return (step_mm - position_mm * (dot(position_mm, step_mm) / length_squared)) /
         (wavelength * std::sqrt(length_squared));
}

ReciprocalSpot to_reciprocal_spot(const Experiment& experiment, const SpotCentroid& place) {
  return reciprocal_spot_at(experiment, place.centre, experiment.goniometer.rotation_to_zero(place.frame));
}

std::vector<ReciprocalSpot> map_to_reciprocal_space(const Experiment& experiment,
                                                    std::span<const SpotCentroid> places) {
  // In 1/angstrom. A spot on the direct beam fits every lattice and has no direction, so it is left out.
  constexpr float least_q = 1e-4F;
  std::vector<ReciprocalSpot> unsorted;
  unsorted.reserve(places.size());
  Mat3 to_angle_zero;
  for (int i = 0; i < std::ssize(places); ++i) {
    if (i == 0 || places[i].frame != places[i - 1].frame)
      to_angle_zero = experiment.goniometer.rotation_to_zero(places[i].frame);
    unsorted.push_back(reciprocal_spot_at(experiment, places[i].centre, to_angle_zero));
    unsorted.back().spot = i;
    if (!(norm(unsorted.back().q) > least_q)) unsorted.pop_back();
  }
  return radix_sorted(unsorted, [](const ReciprocalSpot& each) { return radix_key(norm(each.q)); });
}

std::vector<Vec3> scattering_vectors(std::span<const ReciprocalSpot> reciprocal_spots) {
  std::vector<Vec3> vectors(reciprocal_spots.size());
  std::ranges::transform(reciprocal_spots, vectors.begin(), &ReciprocalSpot::q);
  return vectors;
}

}  // namespace braggd
