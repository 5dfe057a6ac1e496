#include "crystal/integration/spot_widths.hpp"

namespace braggd {
namespace {

/// The gradients of a spot's x and y by its outgoing wave vector.
std::array<Vec3, 2> pixel_gradients(const Geometry& geometry, const Crossing& crossing) {
  const Detector detector = plane_at(geometry, crossing.centre);
  const Vec3 ray = crossing.ray;
  const float scale_mm = geometry.wavelength * path_to_face_mm(detector, ray);
  const Vec3 off_plane = normal(detector) / dot(ray, normal(detector));
  const auto along = [&](Vec3 edge, float pixel_mm) {
    return (edge - off_plane * dot(ray, edge)) * (scale_mm / pixel_mm);
  };
  return {along(detector.pose.fast, detector.pixel_fast_mm),
          along(detector.pose.slow, detector.pixel_slow_mm)};
}

}  // namespace

TurnResponse::TurnResponse(const Experiment& experiment, const Crossing& crossing) {
  const Vec3 q = scattering_vector(experiment.geometry, crossing.ray);
  const Vec3 travel = cross(experiment.goniometer.rotation_per_frame(), q);
  // A displaced lattice point reaches the sphere sooner or later, and has travelled in that time.
  const Vec3 frame_by_q = -crossing.ray / dot(crossing.ray, travel);
  const auto [by_x, by_y] = pixel_gradients(experiment.geometry, crossing);
  const Mat3 to_zero = experiment.goniometer.rotation_to_zero(crossing.frame);
  x_px = to_zero * cross(q, by_x + frame_by_q * dot(by_x, travel));
  y_px = to_zero * cross(q, by_y + frame_by_q * dot(by_y, travel));
  frames = to_zero * cross(q, frame_by_q);
}

// The blocks' tilt undoes the rest of the lattice point's travel, since the Bragg angle cannot change.
PixelPosition slide_of(const Experiment& experiment, const Crossing& crossing) {
  const Vec3 around_beam = cross(crossing.ray, experiment.geometry.beam);
  const Vec3 travel =
      cross(experiment.goniometer.rotation_per_frame(), scattering_vector(experiment.geometry, crossing.ray));
  const Vec3 slide = around_beam * (dot(around_beam, travel) / dot(around_beam, around_beam));
  const auto [by_x, by_y] = pixel_gradients(experiment.geometry, crossing);
  return {dot(by_x, slide), dot(by_y, slide)};
}

}  // namespace braggd
