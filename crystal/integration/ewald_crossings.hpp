// Where and when a turning crystal's reflections pass through the Ewald sphere.
#pragma once

#include <vector>

#include "model/experiment/lattice.hpp"
#include "model/experiment/spot_list.hpp"

namespace braggd {

struct Crossing {
  Miller index;
  PixelPosition centre;
  double frame{};
  Vec3 ray;
  float inverse_d{};  // 1/angstrom
  float speed{};      // through the sphere, in 1/angstrom a frame
};

/// The largest 1/d on the detector.
float reach_of(const Geometry& geometry);

/// Those from frame position `from` up to `to` that hit the detector, by index. The few that only graze
/// the sphere, next to the rotation axis, cannot be measured and are left out.
std::vector<Crossing> find_crossings(const Experiment& experiment, const Mat3& a_matrix, double from,
                                     double to);

/// The polarisation factor times the sensor's efficiency. `polarisation` is the share that is horizontal.
float detected_share(const Geometry& geometry, float polarisation, Vec3 ray);

/// One over that share, for a still's reflection at `q`.
inline float still_correction(const Geometry& geometry, float polarisation, Vec3 q) {
  return 1 / detected_share(geometry, polarisation, unit(geometry.beam + q * geometry.wavelength));
}

/// Counts times this are proportional to the squared structure factor: the Lorentz factor, over that share.
float intensity_correction(const Experiment& experiment, float polarisation, Vec3 ray);

}  // namespace braggd
