#include "crystal/integration/spot_widths.hpp"

namespace braggd {

TurnResponse::TurnResponse(const Experiment& experiment, const Crossing& crossing) {
  const Geometry& geometry = experiment.geometry;
  const Detector& detector = geometry.detector;
  const Vec3 ray = crossing.ray;
  const Vec3 q = scattering_vector(geometry, ray);
  const Vec3 travel = cross(experiment.goniometer.rotation_per_frame(), q);
  // These are gradients by q. A displaced lattice point reaches the sphere sooner or later, and has
  // travelled.
  const Vec3 frame_by_q = -ray / dot(ray, travel);
  const auto pixel_by_q = [&](Vec3 edge, float pixel_mm) {
    const Vec3 at_rest = (edge - normal(detector) * (dot(ray, edge) / dot(ray, normal(detector)))) *
                         (geometry.wavelength * path_to_face_mm(detector, ray) / pixel_mm);
    return at_rest + frame_by_q * dot(at_rest, travel);
  };
  const Mat3 to_zero = experiment.goniometer.rotation_to_zero(crossing.frame);
  x_px = to_zero * cross(q, pixel_by_q(detector.pose.fast, detector.pixel_fast_mm));
  y_px = to_zero * cross(q, pixel_by_q(detector.pose.slow, detector.pixel_slow_mm));
  frames = to_zero * cross(q, frame_by_q);
}

}  // namespace braggd
