// A spot in reciprocal space, as indexing and refinement see it.
#pragma once

#include "model/geometry.hpp"

namespace braggd {

/// The vectors are in the frame in which the crystal stands still.
struct Observation {
  Vec3 q;                         // the scattering vector, in 1/angstrom
  Vec3 ray;                       // unit vector of the diffracted beam: the Ewald sphere's normal
  Vec3 sweep;                     // how far q moves during the exposure
  Vec3 per_fast_px, per_slow_px;  // how q changes if the spot moves by a pixel
  int spot{};                     // its place in the caller's list
};

/// `sweep` is the rotation axis times the frame's width in radians.
inline Observation observe(const Geometry& geometry, Vec3 sweep, PixelPosition at, int spot) {
  const Detector& detector = geometry.detector;
  const Vec3 ray = ray_to(detector, at);
  const Vec3 q = scattering_vector(geometry, ray);
  const float per_mm = 1 / (geometry.wavelength * norm(lab_position_mm(detector, at)));
  const auto across_ray = [&](Vec3 step_mm) { return (step_mm - ray * dot(ray, step_mm)) * per_mm; };
  return {q,
          ray,
          cross(sweep, q),
          across_ray(detector.pose.fast * detector.pixel_fast_mm),
          across_ray(detector.pose.slow * detector.pixel_slow_mm),
          spot};
}

}  // namespace braggd
