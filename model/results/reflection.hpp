// What is needed to predict and integrate one crystal on one frame, and what comes back.
#pragma once

#include <cstdint>

#include "model/experiment/lattice.hpp"
#include "model/experiment/panels.hpp"
#include "model/results/spot.hpp"

namespace braggd {

/// Why a spot's scattering vector differs from its lattice point, as variances.
struct Spread {
  float position_variance{};   // 1/angstrom^2, isotropic: the error of a centroid
  float size_variance{};       // 1/angstrom^2, normal to the Ewald sphere: the finite mosaic blocks
  float mosaic_variance{};     // radian^2: rotation about the origin of reciprocal space
  float bandwidth_variance{};  // relative, along the scattering vector
};

/// The spot shape across the detector. A spot at an offset r from the beam has the
/// covariance core + radial * r r^T + tangential * t t^T, where t is r turned by 90 degrees. Oblique
/// incidence, strain and bandwidth stretch spots along the radius, and mosaicity draws them into arcs.
struct SpotShape {
  Covariance core;  // along the edges of the reference plane
  float radial{}, tangential{};
};

struct IntegrationPlan {
  GeometryView geometry;              // with the detector shift that the lattice's refinement found
  Mat3 a_matrix;                      // primitive a*, b*, c* in the middle of the exposure
  Mat3 to_conventional = identity();  // from primitive indices to conventional indices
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
  float intensity{};     // by summation: counts above the background, uncorrected
  float sigma{};
  float fitted{}, fitted_sigma{};  // the intensity and its sigma from profile fitting
  float background{};              // counts per pixel
  ReflectionState state{};
};

}  // namespace braggd
