// A sector's A matrix is exp(s) R (1 + t E) B. B is the crystal's mean cell, and the rotation R and the log
// scale s are the sector's own. They follow a random walk with heavy tails, which is stiff for a steady
// crystal, and gives way for one that slips or swells. A cell seldom swells alike along all its axes, so it
// also has a strain E that grows with t, the sector's place in the sweep.
#include "crystal/indexing/sweep_fit.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "crystal/indexing/geometry_equations.hpp"
#include "crystal/lattice/cell.hpp"

namespace braggd {
namespace {

constexpr int strain_size = 6;
constexpr int cell_size = 2 * strain_size;  // a strain of the mean cell, and then the strain over the sweep
constexpr int pose_size = 4;                // a sector's three rotations, and then its log scale

/// The symmetric matrix of one of the six components of a strain.
Mat3 unit_strain(int component) {
  const std::array<Vec3, 3> axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  const Vec3 first = axes.at(component % 3);
  const Vec3 second = axes.at((component + component / 3) % 3);
  return (outer(first, second) + outer(second, first)) * 0.5F;
}

using Strain = Eigen::Vector<float, strain_size>;

Mat3 deformation_by(const Strain& strain) {
  Mat3 deformation = identity();
  for (int i = 0; i < strain_size; ++i) deformation = deformation + unit_strain(i) * strain[i];
  return deformation;
}

/// The rotation nearest to a matrix that nearly is one, by Newton's iteration.
Mat3 nearest_rotation(Mat3 matrix) {
  constexpr int iterations = 3;  // each squares the error, which starts at a few percent at most
  for (int i = 0; i < iterations; ++i) matrix = (matrix + dual(matrix)) * 0.5F;
  return matrix;
}

double middle_frame(const CrystalSpots& sector) {
  double sum = 0;
  for (const CrystalSpots::Member& member : sector.members) sum += member.place.frame;
  return sum / static_cast<double>(sector.members.size());
}

/// One crystal's parameters: the poses of its sectors, and then those of its cell.
class SweepCrystal {
 public:
  SweepCrystal(SweepSpots& spots, const Goniometer& goniometer) : spots_(spots) {
    Eigen::Matrix3d metric = Eigen::Matrix3d::Zero();
    for (const CrystalSpots& sector : spots.sectors)
      metric += to_eigen(transposed(sector.a_matrix) * sector.a_matrix);
    const Eigen::Matrix3d root = (metric / static_cast<double>(spots.sectors.size())).llt().matrixU();
    cell_ = to_mat3(root.data());
    for (const CrystalSpots& sector : spots.sectors) {
      const Mat3 deformation = sector.a_matrix * transposed(dual(cell_));
      poses_.push_back({nearest_rotation(deformation), std::log(std::fabs(determinant(deformation))) / 3,
                        goniometer.angle_rad(middle_frame(sector))});
    }
    const auto [least, greatest] = std::ranges::minmax(poses_, {}, &Pose::log_scale);
    swelling_ = greatest.log_scale - least.log_scale;
    double mean_rad = 0;
    for (const Pose& pose : poses_) mean_rad += pose.angle_rad / static_cast<double>(poses_.size());
    const double span_rad = poses_.back().angle_rad - poses_.front().angle_rad;
    for (Pose& pose : poses_)
      pose.progress = span_rad == 0 ? 0 : static_cast<float>((pose.angle_rad - mean_rad) / span_rad);
    place_sectors();
  }

  /// Solves for the crystal's parameters in terms of the geometry's, and adds what remains to `reduced`.
  void eliminate(const Experiment& experiment, ReducedEquations& reduced) {
    const Eigen::Index size = strain_at() + cell_size;
    normal_ = Eigen::MatrixXd::Zero(size, size);
    gradient_ = Eigen::VectorXd::Zero(size);
    mixed_ = Eigen::MatrixXd::Zero(size, correction_size);
    for (std::size_t sector = 0; sector < poses_.size(); ++sector) add_spots(sector, experiment, reduced);
    restrain_poses();
    restrain_growth();

    Eigen::MatrixXd sides = Eigen::MatrixXd::Zero(size, correction_size + 1 + strain_size);
    sides.leftCols(correction_size) = -mixed_;
    sides.col(correction_size) = -gradient_;
    sides.block(strain_at(), correction_size + 1, strain_size, strain_size).setIdentity();
    const Eigen::MatrixXd solved = normal_.ldlt().solve(sides);
    per_correction_ = solved.leftCols(correction_size);
    step_ = solved.col(correction_size);
    strain_covariance_ = solved.block(strain_at(), correction_size + 1, strain_size, strain_size);
    reduced.normal += mixed_.transpose().lazyProduct(per_correction_);
    reduced.gradient += mixed_.transpose().lazyProduct(step_);
  }

  void follow(const GeometryStep& geometry) {
    const Eigen::VectorXf step = (step_ + per_correction_.lazyProduct(geometry.step)).cast<float>();
    for (Eigen::Index at = 0; Pose & pose : poses_) {
      if (const Vec3 turn{step[at], step[at + 1], step[at + 2]}; norm(turn) > 0)
        pose.turn = rotation(unit(turn), norm(turn)) * pose.turn;
      pose.log_scale += step[at + 3];
      at += pose_size;
    }
    cell_ = deformation_by(step.segment<strain_size>(strain_at())) * cell_;
    growth_ += step.tail<strain_size>();
    place_sectors();

    const Mat3& turn = poses_[spots_.typical_sector()].turn;
    spots_.a_matrix = turn * cell_;
    const Eigen::MatrixXd per_correction = per_correction_.middleRows(strain_at(), strain_size);
    const Eigen::MatrixXd with_geometry = per_correction.lazyProduct(geometry.covariance);
    Eigen::MatrixXd covariance = strain_covariance_ + with_geometry.lazyProduct(per_correction.transpose());
    // Every sector sees the same flaws of the detector, and they bias the distance and the cell's size
    // together.
    // The error is as from modules that are a fifth of a pixel out of place.
    constexpr double systematic_scale_sigma = 0.0015;
    covariance.topLeftCorner(3, 3).array() += square(systematic_scale_sigma);
    const Eigen::MatrixXd per_strain = derivatives({turn}).middleCols(pose_size, strain_size);
    const Eigen::MatrixXd half = per_strain.lazyProduct(covariance);
    Eigen::Map<Eigen::MatrixXd>(spots_.covariance.data(), 9, 9) = half.lazyProduct(per_strain.transpose());
  }

 private:
  struct Pose {
    Mat3 turn;
    float log_scale{};
    double angle_rad{};  // of the spindle
    float progress{};    // t, from about -0.5 to 0.5
  };

  [[nodiscard]] Eigen::Index strain_at() const { return pose_size * std::ssize(poses_); }

  void place_sectors() {
    for (std::size_t i = 0; i < poses_.size(); ++i)
      spots_.sectors[i].a_matrix = poses_[i].turn * deformation_by(growth_ * poses_[i].progress) * cell_ *
                                   std::exp(poses_[i].log_scale);
  }

  /// Of a sector's A matrix, by columns, with respect to its pose and the cell's parameters.
  [[nodiscard]] Eigen::MatrixXd derivatives(const Pose& pose) const {
    const Mat3 scaled_turn = pose.turn * std::exp(pose.log_scale);
    const Mat3 a_matrix = scaled_turn * cell_;
    Eigen::MatrixXd columns(9, pose_size + cell_size);
    int column = 0;
    const auto append = [&](const Mat3& change) { columns.col(column++) = to_eigen(change).reshaped(); };
    for (const Vec3 axis : {Vec3{1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}})
      append({cross(axis, a_matrix.a), cross(axis, a_matrix.b), cross(axis, a_matrix.c)});
    append(a_matrix);
    for (int i = 0; i < strain_size; ++i) append(scaled_turn * unit_strain(i) * cell_);
    columns.rightCols(strain_size) = columns.middleCols(pose_size, strain_size) * pose.progress;
    return columns;
  }

  void add_spots(std::size_t sector, const Experiment& experiment, ReducedEquations& reduced) {
    const GeometryEquations equations = equations_of(experiment, spots_.sectors[sector]);
    const Eigen::MatrixXd whole = equations.normal.selfadjointView<Eigen::Lower>();
    const Eigen::MatrixXd jacobian = derivatives(poses_[sector]);
    const Eigen::MatrixXd rows = jacobian.transpose().lazyProduct(whole.topRows(9));
    const Eigen::MatrixXd normal = rows.leftCols(9).lazyProduct(jacobian);
    const auto place = [&](int i) {
      return i < pose_size ? pose_size * static_cast<Eigen::Index>(sector) + i : strain_at() + i - pose_size;
    };
    for (int i = 0; i < pose_size + cell_size; ++i) {
      for (int j = 0; j < pose_size + cell_size; ++j) normal_(place(i), place(j)) += normal(i, j);
      mixed_.row(place(i)) += rows.row(i).tail(correction_size);
      gradient_[place(i)] += jacobian.col(i).dot(equations.gradient.head<9>());
    }
    reduced.normal += whole.bottomRightCorner(correction_size, correction_size);
    reduced.gradient += equations.gradient.tail<correction_size>();
  }

  /// Restrains the `difference` between parameter `at` and the same parameter of the next sector.
  void tie_to_next(Eigen::Index at, double difference, double weight) {
    const Eigen::Index next = at + pose_size;
    normal_(at, at) += weight;
    normal_(next, next) += weight;
    normal_(next, at) -= weight;
    gradient_[at] -= weight * difference;
    gradient_[next] += weight * difference;
  }

  void restrain_poses() {
    // A steady crystal's variances for each radian of rotation: 0.01 degrees and 0.01 % in 5 degrees.
    constexpr double turn_variance = square(radians(0.01)) / radians(5);
    constexpr double scale_variance = square(1e-4) / radians(5);
    constexpr double least_gap_rad = radians(1);
    for (Eigen::Index i = 0; i + 1 < std::ssize(poses_); ++i) {
      const Pose& from = poses_[i];
      const Pose& to = poses_[i + 1];
      const double gap_rad = std::max(std::fabs(to.angle_rad - from.angle_rad), least_gap_rad);
      const Eigen::Matrix3d turn = to_eigen(to.turn * transposed(from.turn));
      const Eigen::Vector3d sines{turn(2, 1) - turn(1, 2), turn(0, 2) - turn(2, 0), turn(1, 0) - turn(0, 1)};
      // These are the weights of Cauchy's distribution in three dimensions and in one.
      const double angle_squared = (turn - Eigen::Matrix3d::Identity()).squaredNorm() / 2;
      for (int axis = 0; axis < 3; ++axis)
        tie_to_next(pose_size * i + axis, sines[axis] / 2, 4 / (turn_variance * gap_rad + angle_squared));
      const double swelling = to.log_scale - from.log_scale;
      tie_to_next(pose_size * i + 3, swelling, 2 / (scale_variance * gap_rad + square(swelling)));
    }
    // The log scales add up to 0, which makes the cell the mean over the sweep.
    constexpr double gauge_weight = 1e12;  // far above any weight that spots give
    double sum = 0;
    for (const Pose& pose : poses_) sum += pose.log_scale;
    for (Eigen::Index i = 3; i < strain_at(); i += pose_size) {
      for (Eigen::Index j = 3; j <= i; j += pose_size) normal_(i, j) += gauge_weight;
      gradient_[i] += gauge_weight * sum;
    }
  }

  /// A cell changes its shape about as much as its size.
  void restrain_growth() {
    constexpr double steady_sigma = 1e-4;
    const double weight = 1 / (square(steady_sigma) + square(swelling_));
    normal_.diagonal().tail<strain_size>().array() += weight;
    gradient_.tail<strain_size>() += weight * growth_.cast<double>();
  }

  SweepSpots& spots_;
  Mat3 cell_;
  Strain growth_ = Strain::Zero();  // E
  float swelling_{};                // the range of the sectors' log scales, as they came
  std::vector<Pose> poses_;
  Eigen::MatrixXd normal_,
      mixed_;  // among the crystal's parameters (lower triangle), and with the geometry's
  Eigen::VectorXd gradient_;
  Eigen::VectorXd step_;               // with the geometry fixed
  Eigen::MatrixXd per_correction_;     // the step for a unit step of each geometry parameter
  Eigen::MatrixXd strain_covariance_;  // with the geometry fixed
};

}  // namespace

void SweepSpots::add(CrystalSpots sector) {
  // More would add time, and only systematic errors are left by then.
  constexpr std::size_t most_sectors = 48;
  sectors.push_back(std::move(sector));
  if (sectors.size() <= most_sectors) return;
  const auto gap_without = [&](std::size_t i) {
    return std::fabs(sectors[i + 1].members.front().place.frame - sectors[i - 1].members.front().place.frame);
  };
  std::size_t spare = 1;
  for (std::size_t i = 2; i + 1 < sectors.size(); ++i)
    spare = gap_without(i) < gap_without(spare) ? i : spare;
  sectors.erase(sectors.begin() + static_cast<std::ptrdiff_t>(spare));
}

std::size_t SweepSpots::typical_sector() const {
  constexpr float slipped_rad = 0.05F;  // 3 degrees: much further, and it would pass for another crystal
  const std::size_t middle = sectors.size() / 2;
  return is_same_lattice(dual(sectors[middle].a_matrix), dual(sectors.back().a_matrix), slipped_rad)
             ? middle
             : sectors.size() - 1;
}

GeometryFit fit_sweep(const Experiment& header, const GeometryCorrection& start,
                      std::span<SweepSpots* const> crystals, HeaderTrust trust) {
  constexpr int steps = 2;  // the problem is nearly linear, so the second is mostly for the weights
  std::vector<SweepCrystal> models;
  for (SweepSpots* crystal : crystals) {
    crystal->a_matrix = crystal->sectors[crystal->typical_sector()].a_matrix;
    models.emplace_back(*crystal, header.goniometer);
  }
  GeometryFit fit{start};
  for (int step = 0; step < steps; ++step) {
    const Experiment experiment = corrected(header, fit.correction);
    ReducedEquations reduced;
    for (SweepCrystal& model : models) model.eliminate(experiment, reduced);
    const std::optional<GeometryStep> solved =
        solve_geometry(header.geometry.detector, trust, fit.correction, reduced, {});
    if (!solved) return {fit.correction};
    for (SweepCrystal& model : models) model.follow(*solved);
    fit = solved->fit;
  }
  return fit;
}

}  // namespace braggd
