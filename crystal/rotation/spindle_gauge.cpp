#include "crystal/rotation/spindle_gauge.hpp"

#include <utility>

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/quantile.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {
namespace {

/// The rotation is measured over stretches of frames that span this angle, which is many times the error of
/// one frame's orientation.
constexpr float stretch_rad = radians(1);
constexpr std::size_t fewest_stretches = 4;  // the fewest that give a usable median and scatter
constexpr std::size_t most_stretches = 60;   // by then the answer is clear, so later frames are ignored

/// The smallest rotation, allowing for the lattice's symmetry, that takes the axes `from` to the axes `to`.
/// It is given as its axis times its angle in radians. Empty if the two cells differ.
std::optional<Vec3> rotation_between(const Mat3& from, const Mat3& to) {
  constexpr float same_cell_within = 0.03F;   // relative; loose, since one frame fixes a cell poorly
  constexpr double widest_obliquity_deg = 3;  // of the lattice's two-fold axes; loose likewise
  const std::optional<Mat3> alike = matching_axes(to, from, same_cell_within);
  if (!alike) return std::nullopt;
  const auto trace = [](const Mat3& m) { return m.a.x + m.b.y + m.c.z; };
  const auto misorientation_for = [&](const Mat3& symmetry_op) {
    return *alike * symmetry_op * transposed(dual(from));
  };
  const Mat3 misorientation =
      misorientation_for(std::ranges::max(lattice_group(from, widest_obliquity_deg), {},
                                          [&](const Mat3& each) { return trace(misorientation_for(each)); }));
  const Vec3 sine = Vec3{misorientation.b.z - misorientation.c.y, misorientation.c.x - misorientation.a.z,
                         misorientation.a.y - misorientation.b.x} /
                    2;
  return norm(sine) > 0 ? unit(sine) * std::atan2(norm(sine), (trace(misorientation) - 1) / 2) : sine;
}

}  // namespace

void SpindleGauge::add(std::int64_t frame, const Mat3& a_matrix, float stated_step_rad) {
  if (steps_rad_.size() == most_stretches) return;
  const Pose pose{frame, niggli_axes(dual(a_matrix))};
  const std::optional<Pose> before = std::exchange(latest_, pose);
  const std::optional<Vec3> misorientation =
      before ? rotation_between(before->axes, pose.axes) : std::nullopt;
  if (!misorientation) return;
  stretch_rotation_rad_ = stretch_rotation_rad_ + *misorientation;
  frames_ += frame - before->frame;
  const auto frames = static_cast<float>(frames_);
  constexpr float nearly_all = 0.99F;  // so that rounding does not add a frame to a stretch
  if (std::max(norm(stretch_rotation_rad_), frames * std::fabs(stated_step_rad)) < nearly_all * stretch_rad)
    return;
  steps_rad_.push_back(std::exchange(stretch_rotation_rad_, {}) / frames);
  frames_ = 0;
}

std::optional<Vec3> SpindleGauge::contradiction_of(Vec3 stated) const {
  constexpr float tolerable_fraction = 0.04F;  // of the rotation: crystals drift by 1 or 2 degrees in 100
  constexpr float significance = 5;  // standard errors; high, since a false alarm blames a correct header
  constexpr double scatter_quantile = 0.75;  // a robust stand-in for the r.m.s. deviation
  if (steps_rad_.size() < fewest_stretches) return std::nullopt;
  // Medians are used because a crystal may slip during a stretch.
  const auto median = [&](float Vec3::*part) {
    return quantile(steps_rad_, 0.5, [&](const Vec3& each) { return each.*part; });
  };
  const Vec3 measured{median(&Vec3::x), median(&Vec3::y), median(&Vec3::z)};
  const float scatter =
      quantile(steps_rad_, scatter_quantile, [&](const Vec3& each) { return norm(each - measured); });
  const float error = significance * scatter / std::sqrt(static_cast<float>(steps_rad_.size()));
  if (norm(measured - stated) <= tolerable_fraction * norm(stated) + error) return std::nullopt;
  return measured;
}

}  // namespace braggd
