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

/// The standard deviations of a header's errors.
struct HeaderErrors {
  double beam_centre_px{};
  double relative_distance{};
  double angle_deg{};  // of each tilt and swing
};

/// Empirical: tighter priors resist a real error, and looser priors let the distance and the tilts wander
/// when the spots are few.
constexpr HeaderErrors usual_header_errors{
    .beam_centre_px = 15, .relative_distance = 0.006, .angle_deg = 0.3};
/// For the parts of a header that are left over from another set-up.
constexpr HeaderErrors stale_header_errors{.beam_centre_px = 500, .relative_distance = 0.05, .angle_deg = 2};
/// The log odds against any one part being stale. They are high, since systematic errors can mimic one.
constexpr double stale_part_penalty = 6;

GeometryCorrection expected_errors(const Detector& detector, const HeaderErrors& errors);

/// Which parts of the header are presumed to be stale. The spots decide about the others.
enum class HeaderTrust { usual, doubt_detector, doubt_axis };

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

/// All that some crystals say about a correction x: its log likelihood is x.pull - x.normal.x / 2. The spots
/// themselves then need not be kept.
struct GeometryEvidence {
  std::array<double, 49> normal{};
  GeometryCorrection pull{};
  double crystals{};

  /// Makes the evidence count for only this fraction of itself.
  void fade(double factor);
};

struct GeometryFit {
  GeometryCorrection correction{};
  GeometryCorrection sigmas{};  // of `correction`; all 0 if there was no fit, or its last step failed
  GeometryEvidence evidence;    // with that of the earlier crystals
};

/// Refines the geometry and each crystal's A matrix. The geometry is restrained to the header's, which
/// therefore decides whatever the spots do not determine.
GeometryFit fit_geometry(const Experiment& header, const GeometryCorrection& start,
                         std::span<CrystalSpots> crystals, HeaderTrust trust = HeaderTrust::usual,
                         const GeometryEvidence& earlier = {});

}  // namespace braggd
