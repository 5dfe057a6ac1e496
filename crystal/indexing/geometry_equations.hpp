// The least squares that every refinement of the geometry shares: the terms of one crystal's spots, and the
// solution for the geometry once the crystals' own parameters have been eliminated.
#pragma once

#include <tuple>

#include "crystal/indexing/geometry_fit.hpp"
#include "crystal/indexing/normal_equations.hpp"

namespace braggd {

constexpr int correction_size = std::tuple_size_v<GeometryCorrection>;
using GeometryEquations = NormalEquations<correction_size>;

struct WeightedResidual {
  Vec3 residual;   // A h - q
  Mat3 precision;  // times the member's weight, which is lower for an outlier
};

WeightedResidual weighted_residual(const CrystalSpots& crystal, const CrystalSpots::Member& member,
                                   const ReciprocalSpot& reciprocal_spot);

/// The equations for the crystal's A matrix and a step of the geometry.
GeometryEquations equations_of(const Experiment& experiment, const CrystalSpots& crystal);

/// The inverse of a symmetric matrix, of which only the lower triangle is read.
Eigen::MatrixXd inverse_of(const Eigen::MatrixXd& lower);

/// The equations for a step of the geometry alone. They come from the spots, and have no prior.
struct ReducedEquations {
  Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(correction_size, correction_size);
  Eigen::VectorXd gradient = Eigen::VectorXd::Zero(correction_size);
};

struct GeometryStep {
  GeometryFit fit;  // after the step
  Eigen::VectorXd step;
  Eigen::MatrixXd covariance;
};

/// Restrains the geometry to the header, and solves for it. Empty if the equations are singular.
std::optional<GeometryStep> solve_geometry(const Detector& header, HeaderTrust trust,
                                           const GeometryCorrection& present,
                                           const ReducedEquations& equations,
                                           const GeometryEvidence& earlier);

}  // namespace braggd
