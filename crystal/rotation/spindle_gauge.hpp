// Measures the true rotation per frame from the lattices of single frames. Each frame is indexed on its own,
// so this works even when a wrong oscillation or axis keeps the sweep from being indexed as a whole.
#pragma once

#include <optional>
#include <vector>

#include "model/experiment/lattice.hpp"

namespace braggd {

class SpindleGauge {
 public:
  /// Frames must come in order. `a_matrix` is primitive, and is the crystal's orientation in mid-frame.
  void add(std::int64_t frame, const Mat3& a_matrix, float stated_step_rad);

  /// The measured rotation per frame, as the axis times the angle in radians, if it clearly differs from
  /// `stated`.
  [[nodiscard]] std::optional<Vec3> contradiction_of(Vec3 stated) const;

 private:
  struct Pose {
    std::int64_t frame{};
    Mat3 axes;
  };

  std::optional<Pose> latest_;
  Vec3 stretch_rotation_rad_;    // axis times angle, summed over the current stretch of frames
  std::int64_t frames_{};        // in the current stretch
  std::vector<Vec3> steps_rad_;  // the mean rotation per frame in each completed stretch
};

}  // namespace braggd
