// Refines the beam and the detector against several crystals, or several parts of a sweep, at once.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "crystal/indexing/lattice_fit.hpp"

namespace braggd {

/// What is added to a header's geometry:
///   0, 1  the detector's shift along its fast and slow edges, in mm
///   2     its shift along its normal, in mm
///   3, 4  its tilt about those edges, through the point where the beam meets it, in radians
///   5, 6  a swing of beam and detector together against the rotation axis, in radians
using GeometryCorrection = std::array<double, 7>;

Experiment corrected(Experiment header, const GeometryCorrection& correction);

/// Adds to `correction` the detector shift that moves the spots by `shift_px`.
GeometryCorrection shifted_by(GeometryCorrection correction, const Detector& detector,
                              PixelPosition shift_px);

/// The derivatives of a spot's scattering vector at rotation angle 0 with respect to the seven parameters of
/// a GeometryCorrection.
std::array<Vec3, 7> changes_of_q(const Experiment& experiment, const SpotCentroid& place);

/// Indexed spots that share one A matrix.
struct CrystalSpots {
  struct Member {
    SpotCentroid place;
    Miller index;
    float weight{};
  };

  Mat3 a_matrix;
  std::array<double, 81> covariance{};  // of `a_matrix`, with the geometry's uncertainty; the fit sets it
  Spread spread;
  std::vector<Member> members;
  std::vector<Mat3> rotations;   // the symmetry that restrains the cell; empty for a free cell
  std::optional<Mat3> expected;  // the A matrix, in any orientation, of a target for the cell

  /// Adds an even sample of the spots that a fit indexed. `sectors` is the number of stills, or of 5-degree
  /// sectors of a sweep, that the spots come from.
  void add(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots,
           std::span<const SpotCentroid> places, double sectors = 1);
};

struct GeometryFit {
  GeometryCorrection correction{};
  GeometryCorrection sigmas{};  // of `correction`; all 0 if there was no fit, or its last step failed
};

/// Refines the geometry and each crystal's A matrix. The geometry is restrained to the header's, which
/// therefore decides whatever the spots do not determine.
GeometryFit fit_geometry(const Experiment& header, const GeometryCorrection& start,
                         std::span<CrystalSpots> crystals);

}  // namespace braggd
