// The scale that each observation of a rotation is divided by. The model has a scale and a B factor for each
// frame, and for each sweep an absorption surface over the directions in which rays leave the crystal. Sweeps
// of one crystal at several settings of its goniometer share a surface.
#pragma once

#include <span>
#include <vector>

#include "crystal/scaling/scale_fit.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {

struct ScalingEffort {
  int rounds{};     // of reweighting and fitting
  bool surfaces{};  // whether to fit absorption surfaces
};

class ScaleModel {
 public:
  /// The sweeps' A matrices, the observations' indices and `rotations` are all on the same axes.
  /// `main_sweeps` has, for each sweep, the one whose strength its frames are also judged by.
  ScaleModel(std::vector<Sweep> sweeps, std::span<const int> main_sweeps,
             std::span<const Observation> observations, const PointGroup& rotations, ScalingEffort effort,
             ScaleFitter& fitter);

  /// The observation on the common scale. Its sigma is scaled too, but the error model is not applied.
  [[nodiscard]] Observation scaled(Observation observation) const;

  /// Whether the observation's frame is so weak that the crystal cannot have been in the beam.
  [[nodiscard]] bool is_blank(const Observation& observation) const {
    constexpr int least_log_scale = -3;  // a twentieth of the scale of its sweep's median frame
    return fit_.parameters.frames[frame_of(observation)].log_scale <
           median_log_scales_[observation.sweep] + least_log_scale;
  }

  [[nodiscard]] const ErrorModel& errors() const { return fit_.errors; }
  [[nodiscard]] std::vector<FrameScale> scales_of(int sweep) const;

 private:
  [[nodiscard]] int frame_of(const Observation& observation) const;
  [[nodiscard]] float falloff_of(const Observation& observation) const;
  [[nodiscard]] Surface harmonics_for(const Observation& observation) const;
  [[nodiscard]] ScalingProblem make_problem(std::span<const Observation> observations,
                                            const PointGroup& rotations) const;
  void refer_to_best_frames();
  void find_median_scales(std::span<const int> main_sweeps);

  std::vector<Sweep> sweeps_;
  bool surfaces_;
  std::vector<int> first_frames_;  // each sweep's start in the list of all frames, and then the end
  std::vector<Vec3> beams_;        // each frame's beam direction, as the crystal sees it
  ScaleFit fit_;
  std::vector<float> median_log_scales_;  // by sweep: its own, or its main sweep's if that is higher
};

}  // namespace braggd
