// Measures how a crystal really turns, from the lattices of single frames. Each of those is found without the
// frames around it, so this works where a wrong oscillation or axis keeps a sweep from being indexed.
#pragma once

#include <optional>
#include <vector>

#include "model/experiment/lattice.hpp"

namespace braggd {

class SpindleGauge {
 public:
  /// Frames come in order. `a_matrix` is a primitive one, as the crystal stood in the middle of the frame.
  void add(std::int64_t frame, const Mat3& a_matrix, float stated_step_rad);

  /// The axis times a frame's angle in radians, if that is clearly not `stated`.
  [[nodiscard]] std::optional<Vec3> contradiction_of(Vec3 stated) const;

 private:
  struct Pose {
    std::int64_t frame{};
    Mat3 axes;
  };

  std::optional<Pose> latest_;
  Vec3 turn_rad_;  // since the present stretch began, over `frames_`
  std::int64_t frames_{};
  std::vector<Vec3> steps_rad_;  // the mean turn of a frame, for each of the first stretches
};

}  // namespace braggd
