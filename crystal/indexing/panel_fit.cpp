#include "crystal/indexing/panel_fit.hpp"

#include <Eigen/Cholesky>
#include <map>

#include "crystal/indexing/geometry_equations.hpp"
#include "crystal/symmetry/cell_restraint.hpp"

namespace braggd {
namespace {

constexpr Eigen::Index moves_per_panel = 3;
using PanelEquations = NormalEquations<moves_per_panel>;

PixelPosition middle_of(const PixelBox& box) {
  return {static_cast<float>(box.x0 + box.x1 + 1) / 2, static_cast<float>(box.y0 + box.y1 + 1) / 2};
}

/// The equations of one crystal's spots, by the number of their panel.
std::map<int, PanelEquations> equations_by_panel(const Experiment& experiment, const CrystalSpots& crystal) {
  const std::span<const Panel> panels = experiment.geometry.table->panels;
  std::map<int, PanelEquations> equations;
  for (const CrystalSpots::Member& member : crystal.members) {
    const int panel = panel_number(panels, member.place.centre);
    const ReciprocalSpot spot = to_reciprocal_spot(experiment, member.place);
    const auto [residual, precision] = weighted_residual(crystal, member, spot);
    const PixelPosition middle = middle_of(panels[panel].box);
    PanelEquations::ChangesOfQ changes;
    changes << to_eigen(spot.per_x_px), to_eigen(spot.per_y_px),
        to_eigen(spot.per_y_px * (member.place.centre.x - middle.x) -
                 spot.per_x_px * (member.place.centre.y - middle.y));
    equations[panel].add(to_vector(member.index), changes, residual, precision);
  }
  return equations;
}

/// Adds a crystal to the equations for a step of all the panels, with its A matrix eliminated.
void add_crystal_to_panels(const Experiment& experiment, const CrystalSpots& crystal,
                           ReducedEquations& sums) {
  const std::map<int, PanelEquations> by_panel = equations_by_panel(experiment, crystal);
  Eigen::MatrixXd own_normal = Eigen::MatrixXd::Zero(9, 9);
  Eigen::VectorXd own_gradient = Eigen::VectorXd::Zero(9);
  if (!crystal.rotations.empty()) {
    const auto [residual, jacobian] =
        cell_restraint(crystal.a_matrix, crystal.rotations, {}, /*expected_strain=*/1);
    own_normal = jacobian.transpose().lazyProduct(jacobian);
    own_gradient = jacobian.transpose().lazyProduct(residual);
  }
  for (const auto& [panel, equations] : by_panel) {
    own_normal += equations.normal.topLeftCorner<9, 9>();
    own_gradient += equations.gradient.head<9>();
  }
  const Eigen::MatrixXd covariance = inverse_of(own_normal);
  for (const auto& [panel, equations] : by_panel) {
    const Eigen::Index row = moves_per_panel * panel;
    const Eigen::Matrix<double, moves_per_panel, 9> taken_up =
        equations.normal.bottomLeftCorner<moves_per_panel, 9>().lazyProduct(covariance);
    sums.gradient.segment<moves_per_panel>(row) +=
        equations.gradient.tail<moves_per_panel>() - taken_up.lazyProduct(own_gradient);
    sums.normal.block<moves_per_panel, moves_per_panel>(row, row) +=
        equations.normal.bottomRightCorner<moves_per_panel, moves_per_panel>();
    for (const auto& [other, others] : by_panel)
      sums.normal.block<moves_per_panel, moves_per_panel>(row, moves_per_panel * other) -=
          taken_up.lazyProduct(others.normal.bottomLeftCorner<moves_per_panel, 9>().transpose());
  }
}

/// A panel's moves (the rows) for each move of its group's first panel (the columns), which carries it along.
Eigen::Matrix3d moves_with_group(const Panel& panel, const Panel& first, const Detector& reference) {
  const auto middle_px = [&](const Panel& each) {
    Detector plane = reference;
    plane.pose = each.pose;
    return lab_position_mm(plane, middle_of(each.box)) / reference.pixel_fast_mm;
  };
  const Mat3 frame = frame_of({.pose = panel.pose});
  const Vec3 axis = normal({.pose = first.pose});
  const Vec3 by_x = project(frame, first.pose.fast), by_y = project(frame, first.pose.slow);
  const Vec3 by_turn = project(frame, cross(axis, middle_px(panel) - middle_px(first)));
  Eigen::Matrix3d moves;
  moves << by_x.x, by_y.x, by_turn.x, by_x.y, by_y.y, by_turn.y, 0, 0, dot(frame.c, axis);
  return moves;
}

/// The inverse of the moves' prior covariance. A panel moves by itself, and with each rigid group that it is
/// in.
Eigen::MatrixXd panel_restraints(const PanelTable& table, const Detector& reference) {
  // About what a detector's drawings leave uncertain.
  constexpr double shift_sigma_px = 1.5, turn_sigma_rad = radians(0.1);
  // A share of those sigmas, since parts that are called rigid still differ.
  constexpr double share_within_a_group = 1.0 / 3;
  const Eigen::Vector3d variances{square(shift_sigma_px), square(shift_sigma_px), square(turn_sigma_rad)};
  Eigen::VectorXd own = variances.replicate(std::ssize(table.panels), 1);
  Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(own.size(), own.size());
  for (const std::vector<int>& group : table.rigid_groups) {
    std::vector<Eigen::Matrix3d> moves;  // of each panel, for the group's shifts in x and y and its turn
    for (const int panel : group) {
      moves.push_back(moves_with_group(table.panels[panel], table.panels[group.front()], reference));
      own.segment<moves_per_panel>(moves_per_panel * panel) = variances * square(share_within_a_group);
    }
    for (std::size_t i = 0; i < group.size(); ++i) {
      for (std::size_t j = 0; j < group.size(); ++j)
        covariance.block<moves_per_panel, moves_per_panel>(moves_per_panel * group[i],
                                                           moves_per_panel * group[j]) +=
            moves[i] * variances.asDiagonal() * moves[j].transpose();
    }
  }
  if (table.rigid_groups.empty()) return own.cwiseInverse().asDiagonal();
  covariance.diagonal() += own;
  return inverse_of(covariance);
}

}  // namespace

void PanelFit::refine(RefinedExperiment& refined, std::span<const CrystalSpots> crystals, double kept) {
  Geometry& geometry = refined.stated.geometry;
  if (!geometry.table) return;
  const Eigen::Index size = moves_per_panel * std::ssize(geometry.table->panels);
  if (!stated_) {
    stated_ = geometry.table;
    moves_.resize(size);
    pull_.resize(size);
    normal_.resize(square(size));
    restraints_.resize(square(size));
    Eigen::Map<Eigen::MatrixXd>(restraints_.data(), size, size) =
        panel_restraints(*stated_, geometry.detector);
  }
  ReducedEquations sums{Eigen::MatrixXd::Zero(size, size), Eigen::VectorXd::Zero(size)};
  const Experiment experiment = refined.experiment();
  for (const CrystalSpots& crystal : crystals) add_crystal_to_panels(experiment, crystal, sums);
  if (!sums.normal.allFinite() || !sums.gradient.allFinite()) return;

  Eigen::Map<Eigen::VectorXd> moves(moves_.data(), size), pull(pull_.data(), size);
  Eigen::Map<Eigen::MatrixXd> normal(normal_.data(), size, size);
  normal = kept * normal + sums.normal;
  pull = kept * pull + sums.normal.lazyProduct(moves) - sums.gradient;
  const Eigen::MatrixXd restrained =
      normal + Eigen::Map<const Eigen::MatrixXd>(restraints_.data(), size, size);
  moves = restrained.ldlt().solve(Eigen::VectorXd(pull));
  geometry.table = std::make_shared<const PanelTable>(moved_panels(geometry.detector));
}

PanelTable PanelFit::moved_panels(const Detector& reference) const {
  PanelTable table = *stated_;
  for (std::size_t i = 0; i < table.panels.size(); ++i) {
    auto& [box, pose] = table.panels[i];
    const std::span<const double> move = std::span(moves_).subspan(moves_per_panel * i);
    Detector plane = reference;
    plane.pose = pose;
    const PixelPosition middle = middle_of(box);
    const Vec3 from_middle_mm = pose.origin_mm - lab_position_mm(plane, middle);
    const Mat3 turn = rotation(normal(plane), move[2]);
    pose = {lab_position_mm(
                plane, {middle.x + static_cast<float>(move[0]), middle.y + static_cast<float>(move[1])}) +
                turn * from_middle_mm,
            turn * pose.fast, turn * pose.slow};
  }
  return table;
}

}  // namespace braggd
