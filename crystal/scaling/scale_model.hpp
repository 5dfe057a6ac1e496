// What every observation of some sweeps must be divided by: a scale and a B factor for each frame, and for
// each sweep an absorption surface over the directions in which rays leave the crystal.
#pragma once

#include <span>
#include <vector>

#include "crystal/scaling/scale_fit.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {

struct ScalingEffort {
  int rounds{};
  bool surfaces{};
};

class ScaleModel {
 public:
  /// The sweeps' A matrices, the observations' indices and `rotations` are all on the same axes.
  ScaleModel(std::vector<Sweep> sweeps, std::span<const Observation> observations,
             const PointGroup& rotations, ScalingEffort effort, ScaleFitter& fitter);

  /// Its sigma is scaled too, but is still that of counting alone.
  [[nodiscard]] Observation scaled(Observation observation) const;

  /// Whether its frame is so much weaker than the typical one that the crystal cannot have been in the beam.
  [[nodiscard]] bool is_blank(const Observation& observation) const {
    return fit_.parameters.frames[frame_of(observation)].log_scale < -3;
  }

  [[nodiscard]] const ErrorModel& errors() const { return fit_.errors; }
  [[nodiscard]] std::vector<FrameScale> scales_of(int sweep) const;

 private:
  [[nodiscard]] int frame_of(const Observation& observation) const;
  [[nodiscard]] float falloff_of(const Observation& observation) const;
  [[nodiscard]] Surface harmonics_for(const Observation& observation) const;
  [[nodiscard]] ScalingProblem pose(std::span<const Observation> observations,
                                    const PointGroup& rotations) const;
  void refer_to_best_frames();

  std::vector<Sweep> sweeps_;
  bool surfaces_;
  std::vector<int> first_frames_;  // of each sweep, counted through all, and then the end
  std::vector<Vec3> beams_;        // for each frame, in the crystal's own frame
  ScaleFit fit_;
};

}  // namespace braggd
