// What is needed to predict and integrate one crystal on one frame, and what comes back.
#pragma once

#include <cstdint>

#include "model/experiment/geometry.hpp"
#include "model/experiment/lattice.hpp"
#include "model/results/spot.hpp"

namespace braggd {

/// Why a spot's scattering vector differs from its lattice point, as variances.
struct Spread {
  float position_variance{};   // 1/angstrom^2, every way: the error of a centroid
  float size_variance{};       // 1/angstrom^2, across the Ewald sphere: small mosaic blocks
  float mosaic_variance{};     // radian^2, about the origin
  float bandwidth_variance{};  // relative, along the scattering vector
};

/// A spot's covariance is `core`, plus `radial` times the square of its distance from `centre`
/// along the radius, since oblique rays and bandwidth both draw spots out that way.
struct SpotShape {
  Covariance core;
  float radial{};
  PixelPosition centre;
};

struct IntegrationPlan {
  Geometry geometry;                  // with the detector shift that the lattice's refinement found
  Mat3 a_matrix;                      // primitive a*, b*, c* in the middle of the exposure
  Mat3 to_conventional = identity();  // from those indices to the conventional cell's
  Spread spread;
  Vec3 rotation_per_frame;  // the rotation axis times the frame's angular width in radians
  float max_inverse_d{};    // 1/angstrom
  SpotShape shape;
};

enum class ReflectionState : std::uint8_t { integrated, incomplete, saturated, no_background };

struct Reflection {
  Miller index;  // in the conventional cell
  PixelPosition centre;
  float ewald_offset{};  // 1/angstrom, positive outside the sphere
  float intensity{};     // counts above the background, uncorrected
  float sigma{};
  float fitted{}, fitted_sigma{};  // the same, by fitting the profile
  float background{};              // counts a pixel
  ReflectionState state{};
};

}  // namespace braggd
