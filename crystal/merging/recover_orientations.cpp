// Seen from the crystal, the beam is u cos(angle) + v sin(angle), and a reflection q is on the Ewald sphere
// when beam.q = -q.q / 2. That is linear in u and v.
#include "crystal/merging/recover_orientations.hpp"

#include <Eigen/Cholesky>

namespace braggd {
namespace {

/// Of the six unknowns and the constant.
using BeamEquations = Eigen::Matrix<double, 7, 7>;

void orient(Sweep& sweep, const BeamEquations& equations) {
  constexpr double largest_miss = 0.03;  // as a sine of the Bragg angle
  const Eigen::MatrixXd normal = equations.topLeftCorner<6, 6>();
  const Eigen::VectorXd solved = normal.ldlt().solve(Eigen::VectorXd(equations.col(6).head<6>()));
  const Eigen::VectorXf both = solved.cast<float>();
  const Vec3 u{both[0], both[1], both[2]};
  const Vec3 v{both[3], both[4], both[5]};
  const double miss = (equations(6, 6) - solved.dot(equations.col(6).head<6>())) / normal.trace();
  if (!(miss < square(largest_miss * norm(u))) ||
      !(norm(cross(v, u)) > 0.9F * std::max(dot(u, u), dot(v, v))))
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
