// Where and when a turning crystal's reflections pass through the Ewald sphere.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "model/experiment/lattice.hpp"
#include "model/experiment/panels.hpp"
#include "model/experiment/spot_list.hpp"

namespace braggd {

/// One passage of a reciprocal lattice point through the Ewald sphere.
struct Crossing {
  Miller index;
  PixelPosition centre;
  double frame{};     // 3.5 is the middle of frame 3
  Vec3 ray;           // unit vector along the diffracted beam
  float inverse_d{};  // 1/angstrom
  float speed{};      // through the Ewald sphere, in 1/angstrom per frame
  SpotPlace place;
};

/// The largest 1/d on the detector, which is that of its panels' furthest corner.
float max_inverse_d_of(const Geometry& geometry);

/// The crossings at frame positions in [from, to) whose rays hit the detector, sorted by index. Reflections
/// near the rotation axis that only graze the sphere cannot be measured, and are left out.
std::vector<Crossing> find_crossings(const Experiment& experiment, const Mat3& a_matrix, double from,
                                     double to);

/// The crossings of one lattice point during a whole turn, without their index. `q` is the point at angle 0,
/// and a crossing's `frame` is its angle in degrees, from 0 to 360.
std::array<std::optional<Crossing>, 2> crossings_in_a_turn(const Experiment& experiment, Vec3 q);

/// The polarisation factor P times the sensor's efficiency Q. `polarisation` is the fraction of the beam that
/// is polarised horizontally.
float detected_share(const Detector& panel, Vec3 beam, float polarisation, Vec3 ray);

/// The correction 1 / (P Q) for a still's reflection at `q`, which was recorded at `centre`.
inline float still_correction(const Geometry& geometry, float polarisation, Vec3 q, PixelPosition centre) {
  return 1 / detected_share(plane_at(geometry, centre), geometry.beam, polarisation,
                            unit(geometry.beam + q * geometry.wavelength));
}

/// The correction 1 / (L P Q) for a rotation's reflection, where L is the Lorentz factor. Counts times this
/// correction are proportional to the squared structure factor.
float intensity_correction(const Experiment& experiment, float polarisation, Vec3 ray);

}  // namespace braggd
