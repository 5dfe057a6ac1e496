#include "crystal/rotation/spindle_gauge.hpp"

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/quantile.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {
namespace {

constexpr float stretch_rad = radians(1);  // many times the error of one frame's orientation
constexpr std::size_t fewest_stretches = 4;
constexpr std::size_t most_stretches = 60;

/// The smallest turn from one crystal to another, as its axis times its angle; empty if their cells differ.
std::optional<Vec3> turn_between(const Mat3& from, const Mat3& to) {
  constexpr float same_cell_within = 0.03F;
  const std::optional<Mat3> alike = axes_like(to, from, same_cell_within);
  if (!alike) return std::nullopt;
  const auto trace = [](const Mat3& m) { return m.a.x + m.b.y + m.c.z; };
  const auto turn_for = [&](const Mat3& setting) { return *alike * setting * transposed(dual(from)); };
  const Mat3 turn = turn_for(
      std::ranges::max(lattice_group(from, 3), {}, [&](const Mat3& each) { return trace(turn_for(each)); }));
  const Vec3 sine = Vec3{turn.b.z - turn.c.y, turn.c.x - turn.a.z, turn.a.y - turn.b.x} / 2;
  return norm(sine) > 0 ? unit(sine) * std::atan2(norm(sine), (trace(turn) - 1) / 2) : sine;
}

}  // namespace

void SpindleGauge::add(std::int64_t frame, const Mat3& a_matrix, float stated_step_rad) {
  if (steps_rad_.size() == most_stretches) return;
  const Pose pose{frame, niggli_axes(dual(a_matrix))};
  const std::optional<Pose> before = std::exchange(latest_, pose);
  const std::optional<Vec3> turn = before ? turn_between(before->axes, pose.axes) : std::nullopt;
  if (!turn) return;
  turn_rad_ = turn_rad_ + *turn;
  frames_ += frame - before->frame;
  const auto frames = static_cast<float>(frames_);
  if (std::max(norm(turn_rad_), frames * std::fabs(stated_step_rad)) < 0.99F * stretch_rad) return;
  steps_rad_.push_back(std::exchange(turn_rad_, {}) / frames);
  frames_ = 0;
}

std::optional<Vec3> SpindleGauge::contradiction_of(Vec3 stated) const {
  constexpr float tolerable = 0.04F;  // of the turn: crystals drift by up to a degree or two in a hundred
  constexpr float sure_scatters = 5;
  if (steps_rad_.size() < fewest_stretches) return std::nullopt;
  // Medians, since a crystal may slip.
  const auto median = [&](float Vec3::*part) {
    return quantile(steps_rad_, 0.5, [&](const Vec3& each) { return each.*part; });
  };
  const Vec3 measured{median(&Vec3::x), median(&Vec3::y), median(&Vec3::z)};
  const float scatter = quantile(steps_rad_, 0.75, [&](const Vec3& each) { return norm(each - measured); });
  const float error = sure_scatters * scatter / std::sqrt(static_cast<float>(steps_rad_.size()));
  if (norm(measured - stated) <= tolerable * norm(stated) + error) return std::nullopt;
  return measured;
}

}  // namespace braggd
