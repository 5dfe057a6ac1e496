// Seen from the crystal, the beam is u cos(angle) + v sin(angle), and a reflection q is on the Ewald sphere
// when beam.q = -q.q / 2. That is linear in u and v.
#include "crystal/merging/recover_orientations.hpp"

#include <Eigen/Cholesky>

namespace braggd {
namespace {

/// The least-squares sums for the six components of u and v. The last row and column are the right-hand side.
using BeamEquations = Eigen::Matrix<double, 7, 7>;

void orient(Sweep& sweep, const BeamEquations& equations) {
  // The largest r.m.s. residual in sin(theta). Empirical: wide enough for coarse frames, but not for angles
  // that do not belong to the indices.
  constexpr double largest_rms_residual = 0.03;
  // u and v should be perpendicular and equally long, which makes |v x u| equal to either length squared.
  constexpr float least_orthonormality = 0.9F;
  const Eigen::MatrixXd normal = equations.topLeftCorner<6, 6>();
  const Eigen::VectorXd solved = normal.ldlt().solve(Eigen::VectorXd(equations.col(6).head<6>()));
  const Eigen::VectorXf u_and_v = solved.cast<float>();
  const Vec3 u{u_and_v[0], u_and_v[1], u_and_v[2]};
  const Vec3 v{u_and_v[3], u_and_v[4], u_and_v[5]};
  const double mean_square_residual =
      (equations(6, 6) - solved.dot(equations.col(6).head<6>())) / normal.trace();
  if (!(mean_square_residual < square(largest_rms_residual * norm(u))) ||
      !(norm(cross(v, u)) > least_orthonormality * std::max(dot(u, u), dot(v, v))))
    return;
  const Vec3 axis = unit(cross(v, u));
  const Mat3 in_crystal{unit(u), axis, cross(unit(u), axis)};
  const Mat3 in_lab{sweep.geometry.beam, sweep.goniometer.axis,
                    cross(sweep.geometry.beam, sweep.goniometer.axis)};
  sweep.a_matrix = in_lab * transposed(in_crystal) * sweep.a_matrix;
  if (!(sweep.geometry.wavelength > 0)) sweep.geometry.wavelength = 1 / norm(u);
  sweep.oriented = true;
}

}  // namespace

void recover_orientations(Dataset& dataset) {
  std::vector<BeamEquations> equations(dataset.sweeps.size(), BeamEquations::Zero());
  dataset.observations.for_each_block([&](std::span<const Observation> block) {
    for (const Observation& each : block) {
      const Sweep& sweep = dataset.sweeps.at(each.sweep);
      const Vec3 q = sweep.a_matrix * to_vector(each.index);
      const double angle = sweep.goniometer.angle_rad(each.frame);
      const Eigen::Vector3d along = Eigen::Vector3d{q.x, q.y, q.z}.normalized();
      Eigen::Vector<double, 7> row;
      row << along * std::cos(angle), along * std::sin(angle), -norm(q) / 2;
      equations[each.sweep] += row * row.transpose();
    }
  });
  for (std::size_t i = 0; i < equations.size(); ++i) {
    if (Sweep& sweep = dataset.sweeps[i]; !sweep.oriented && sweep.goniometer.step_rad != 0)
      orient(sweep, equations[i]);
  }
}

}  // namespace braggd
