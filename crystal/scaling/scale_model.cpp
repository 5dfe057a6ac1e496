#include "crystal/scaling/scale_model.hpp"

#include <numeric>

#include "crystal/by_orbit.hpp"
#include "crystal/quantile.hpp"
#include "crystal/runs.hpp"
#include "crystal/scaling/harmonics.hpp"
#include "crystal/scaling/scale_terms.hpp"

namespace braggd {
namespace {

void list_by_frame(ScalingProblem& problem) {
  problem.frame_starts.assign(problem.sweep_of_frame.size() + 1, 0);
  for (const ScalingObservation& observation : problem.observations)
    ++problem.frame_starts[observation.frame + 1];
  std::partial_sum(problem.frame_starts.begin(), problem.frame_starts.end(), problem.frame_starts.begin());
  std::vector<int> next = problem.frame_starts;
  problem.by_frame.resize(problem.observations.size());
  for (int i = 0; i < std::ssize(problem.observations); ++i)
    problem.by_frame[next[problem.observations[i].frame]++] = i;
}

}  // namespace

ScaleModel::ScaleModel(std::vector<Sweep> sweeps, std::span<const Measurement> measurements,
                       const PointGroup& rotations, ScalingEffort effort, ScaleFitter& fitter)
    : sweeps_(std::move(sweeps)),
      surfaces_(effort.surfaces && std::ranges::any_of(sweeps_, &Sweep::oriented)),
      first_frames_{0} {
  std::vector<int> frame_counts;
  for (const Sweep& sweep : sweeps_) {
    frame_counts.push_back(static_cast<int>(sweep.frames));
    first_frames_.push_back(first_frames_.back() + frame_counts.back());
    for (std::int64_t frame = sweep.first_frame; frame < sweep.first_frame + sweep.frames; ++frame)
      beams_.push_back(sweep.goniometer.turn_back(static_cast<double>(frame) + 0.5) * sweep.geometry.beam);
  }
  fit_ = fit_scales(pose(measurements, rotations), frame_counts, effort.rounds, fitter);
  refer_to_best_frames();
}

int ScaleModel::frame_of(const Measurement& measurement) const {
  return first_frames_[measurement.sweep] +
         static_cast<int>(sweeps_[measurement.sweep].place_of(measurement.frame));
}

float ScaleModel::falloff_of(const Measurement& measurement) const {
  // One cell for all, so that equivalents from different sweeps fall off alike.
  const Vec3 q = sweeps_.front().a_matrix * to_vector(measurement.index);
  return dot(q, q) / 2;
}

Surface ScaleModel::harmonics_for(const Measurement& measurement) const {
  const Sweep& sweep = sweeps_[measurement.sweep];
  if (!sweep.oriented) return {};
  return harmonics_of(unit(beams_[frame_of(measurement)] +
                           sweep.a_matrix * to_vector(measurement.index) * sweep.geometry.wavelength));
}

ScalingProblem ScaleModel::pose(std::span<const Measurement> measurements,
                                const PointGroup& rotations) const {
  std::vector<OrbitEntry> entries =
      by_orbit(measurements, Orbits(rotations), [](const Measurement&) { return true; });

  ScalingProblem problem{.reflection_starts = {0}};
  problem.observations.reserve(entries.size());
  if (surfaces_) problem.harmonics.reserve(entries.size());
  for_each_run(std::span(entries), &OrbitEntry::key, [&](std::span<OrbitEntry> reflection) {
    if (reflection.size() < 2) return;
    prefetch(reflection, measurements);
    for (const auto& [key, i, hand] : reflection) {
      const Measurement& each = measurements[i];
      problem.observations.push_back(
          {each.intensity, square(each.sigma), falloff_of(each), frame_of(each), hand});
      if (surfaces_) problem.harmonics.push_back(harmonics_for(each));
    }
    problem.reflection_starts.push_back(static_cast<int>(problem.observations.size()));
  });
  for (int sweep = 0; sweep < std::ssize(sweeps_); ++sweep)
    problem.sweep_of_frame.resize(first_frames_[sweep + 1], sweep);
  list_by_frame(problem);
  return problem;
}

/// Merged intensities are those of the least damaged frames, at the typical frame's scale.
void ScaleModel::refer_to_best_frames() {
  std::vector<FrameParameters>& frames = fit_.parameters.frames;
  const float log_scale = quantile(frames, 0.5, [](FrameParameters each) { return each.log_scale; });
  const float b_factor = quantile(frames, 0.02, [](FrameParameters each) { return each.b_factor; });
  for (FrameParameters& frame : frames) frame = {frame.log_scale - log_scale, frame.b_factor - b_factor};
}

Measurement ScaleModel::scaled(Measurement measurement) const {
  const float surface =
      surfaces_ ? surface_height(fit_.parameters.surfaces[measurement.sweep], harmonics_for(measurement)) : 0;
  const float factor =
      1 / scale_from(fit_.parameters.frames[frame_of(measurement)], falloff_of(measurement), surface);
  measurement.intensity *= factor;
  measurement.sigma *= factor;
  measurement.scale *= factor;
  measurement.one_count *= factor;
  return measurement;
}

std::vector<FrameScale> ScaleModel::scales_of(int sweep) const {
  std::vector<FrameScale> scales;
  for (int i = first_frames_[sweep]; i < first_frames_[sweep + 1]; ++i)
    scales.push_back({std::exp(fit_.parameters.frames[i].log_scale), fit_.parameters.frames[i].b_factor});
  return scales;
}

}  // namespace braggd
