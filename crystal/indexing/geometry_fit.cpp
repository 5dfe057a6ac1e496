#include "crystal/indexing/geometry_fit.hpp"

#include "crystal/indexing/geometry_equations.hpp"
#include "crystal/symmetry/cell_restraint.hpp"

namespace braggd {
namespace {

/// The pivot of the detector's tilts: the point where the beam meets the detector's plane.
Vec3 beam_spot_mm(const Geometry& geometry) {
  // The cosine of 60 degrees, between the beam and the detector's normal.
  constexpr float least_facing_cosine = 0.5F;
  // The beam meets the plane of a steeply inclined detector far away, so the pivot is then the detector's
  // middle.
  const Detector& detector = geometry.detector;
  if (std::fabs(dot(geometry.beam, normal(detector))) > least_facing_cosine)
    return geometry.beam * path_to_face_mm(detector, geometry.beam);
  return lab_position_mm(detector,
                         {static_cast<float>(detector.width) / 2, static_cast<float>(detector.height) / 2});
}

/// Two directions at right angles to the rotation axis. A swing about the axis itself would only change the
/// zero of the rotation angle.
std::array<Vec3, 2> swing_axes(const Goniometer& goniometer) {
  // A cosine. The cross product needs a vector that is not close to the axis.
  constexpr float nearly_parallel = 0.9F;
  const Vec3 first = unit(
      cross(goniometer.axis, std::fabs(goniometer.axis.z) < nearly_parallel ? Vec3{0, 0, 1} : Vec3{0, 1, 0}));
  return {first, cross(goniometer.axis, first)};
}

void turn_about(DetectorPose& pose, const Mat3& turn, Vec3 pivot_mm) {
  pose = {pivot_mm + turn * (pose.origin_mm - pivot_mm), turn * pose.fast, turn * pose.slow};
}

void restrain_cell(const CrystalSpots& crystal, double crystals, GeometryEquations& equations) {
  if (crystal.rotations.empty()) return;
  // The relative error of a given cell. Empirical: crystals of one form differ by about this much.
  constexpr double given_cell_sigma = 0.005;
  // A given cell's error is the same for all crystals, and must count only once.
  const double given_cell_strain = given_cell_sigma * std::sqrt(crystals);
  const auto [residual, jacobian] =
      cell_restraint(crystal.a_matrix, crystal.rotations, crystal.expected, given_cell_strain);
  equations.normal.topLeftCorner<9, 9>() += jacobian.transpose().lazyProduct(jacobian);
  equations.gradient.head<9>() += jacobian.transpose().lazyProduct(residual);
}

/// A crystal's A matrix, solved for in terms of the geometry (a Schur complement). The joint problem then
/// stays 7 x 7 for any number of crystals.
struct Eliminated {
  Eigen::MatrixXd covariance;      // of the A matrix, with the geometry fixed
  Eigen::MatrixXd per_correction;  // the A matrix's step for a unit step of each geometry parameter
  Eigen::VectorXd step;            // of the A matrix, with the geometry fixed
};

GeometryFit gauss_newton_step(const Experiment& header, const GeometryCorrection& correction,
                              std::span<CrystalSpots> crystals, HeaderTrust trust, GeometryEvidence earlier) {
  earlier.crystals += static_cast<double>(crystals.size());
  ReducedEquations reduced;
  const Experiment experiment = corrected(header, correction);
  std::vector<Eliminated> parts;
  for (const CrystalSpots& crystal : crystals) {
    GeometryEquations equations = equations_of(experiment, crystal);
    restrain_cell(crystal, earlier.crystals, equations);
    const Eigen::MatrixXd mixed = equations.normal.bottomLeftCorner<correction_size, 9>();
    const Eigen::MatrixXd covariance = inverse_of(equations.normal.topLeftCorner<9, 9>());
    parts.push_back({covariance, -covariance.lazyProduct(mixed.transpose()),
                     -covariance.lazyProduct(equations.gradient.head<9>())});
    reduced.normal += equations.normal.bottomRightCorner<correction_size, correction_size>() +
                      mixed.lazyProduct(parts.back().per_correction);
    reduced.gradient += equations.gradient.tail<correction_size>() + mixed.lazyProduct(parts.back().step);
  }

  const std::optional<GeometryStep> solved =
      solve_geometry(header.geometry.detector, trust, correction, reduced, earlier);
  if (!solved) return {correction};
  const auto& [fit, step, covariance] = *solved;
  for (std::size_t i = 0; i < crystals.size(); ++i) {
    const Eliminated& part = parts[i];
    crystals[i].a_matrix = crystals[i].a_matrix +
                           to_mat3(Eigen::VectorXd(part.step + part.per_correction.lazyProduct(step)).data());
    const Eigen::MatrixXd with_geometry = part.per_correction.lazyProduct(covariance);
    Eigen::Map<Eigen::MatrixXd>(crystals[i].covariance.data(), 9, 9) =
        part.covariance + with_geometry.lazyProduct(part.per_correction.transpose());
  }
  return fit;
}

}  // namespace

GeometryCorrection expected_errors(const Detector& detector, const HeaderErrors& errors) {
  const double angle = radians(errors.angle_deg);
  return {errors.beam_centre_px * detector.pixel_fast_mm,
          errors.beam_centre_px * detector.pixel_slow_mm,
          errors.relative_distance * distance_mm(detector),
          angle,
          angle,
          angle,
          angle};
}

void GeometryEvidence::fade(double factor) {
  for (double& each : normal) each *= factor;
  for (double& each : pull) each *= factor;
  crystals *= factor;
}

Experiment corrected(Experiment header, const GeometryCorrection& correction) {
  Geometry& geometry = header.geometry;
  DetectorPose& pose = geometry.detector.pose;
  const auto part = [&](int i) { return static_cast<float>(correction.at(i)); };
  pose.origin_mm = pose.origin_mm +
                   Mat3{pose.fast, pose.slow, normal(geometry.detector)} * Vec3{part(0), part(1), part(2)};
  turn_about(pose, rotation(pose.fast, part(3)) * rotation(pose.slow, part(4)), beam_spot_mm(geometry));
  const auto [first, second] = swing_axes(header.goniometer);
  const Mat3 swing = rotation(first, part(5)) * rotation(second, part(6));
  turn_about(pose, swing, {});
  geometry.beam = swing * geometry.beam;
  return header;
}

GeometryCorrection shifted_by(GeometryCorrection correction, const Detector& detector,
                              PixelPosition shift_px) {
  correction[0] += shift_px.x * detector.pixel_fast_mm;
  correction[1] += shift_px.y * detector.pixel_slow_mm;
  return correction;
}

std::array<Vec3, 7> changes_of_q(const Experiment& experiment, const SpotCentroid& place) {
  const Geometry& geometry = experiment.geometry;
  const DetectorPose& pose = geometry.detector.pose;
  const Mat3 to_angle_zero = experiment.goniometer.rotation_to_zero(place.frame);
  const Vec3 position = lab_position_mm(plane_at(geometry, place.centre), place.centre);
  const Vec3 lever = position - beam_spot_mm(geometry);
  const Vec3 q = scattering_vector(geometry, unit(position));
  const auto moved = [&](Vec3 step_mm) {
    return to_angle_zero * change_of_q(geometry.wavelength, position, step_mm);
  };
  const auto [first, second] = swing_axes(experiment.goniometer);
  return {moved(pose.fast),
          moved(pose.slow),
          moved(normal(geometry.detector)),
          moved(cross(pose.fast, lever)),
          moved(cross(pose.slow, lever)),
          to_angle_zero * cross(first, q),
          to_angle_zero * cross(second, q)};
}

void CrystalSpots::add(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots,
                       std::span<const SpotCentroid> places, double sectors) {
  // More spots would cost time and add little, since a sector weighs only as much as `independent_spots`.
  constexpr double sampled_per_sector = 150;
  const std::vector<IndexedSpot> sample =
      even_sample(fit.indexed, static_cast<std::size_t>(sampled_per_sector * sectors));
  const auto weight =
      static_cast<float>(std::min(1.0, independent_spots * sectors / static_cast<double>(sample.size())));
  if (members.empty()) a_matrix = fit.a_matrix;
  spread = fit.spread;
  for (const IndexedSpot& spot : sample)
    members.push_back({places[reciprocal_spots[spot.reciprocal_spot].spot], spot.index, weight});
}

GeometryFit fit_geometry(const Experiment& header, const GeometryCorrection& start,
                         std::span<CrystalSpots> crystals, HeaderTrust trust,
                         const GeometryEvidence& earlier) {
  // The problem is nearly linear, so the second step is mostly for the outliers' weights.
  const GeometryFit first = gauss_newton_step(header, start, crystals, trust, earlier);
  return gauss_newton_step(header, first.correction, crystals, trust, earlier);
}

}  // namespace braggd
