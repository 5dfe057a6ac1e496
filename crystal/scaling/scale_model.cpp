#include "crystal/scaling/scale_model.hpp"

#include <numeric>

#include "crystal/numerics/quantile.hpp"
#include "crystal/numerics/runs.hpp"
#include "crystal/scaling/harmonics.hpp"
#include "crystal/scaling/same_crystal.hpp"
#include "crystal/scaling/scale_terms.hpp"
#include "crystal/symmetry/by_orbit.hpp"
#include "support/parallel.hpp"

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

ScaleModel::ScaleModel(std::vector<Sweep> sweeps, std::span<const int> main_sweeps,
                       std::span<const Observation> observations, const PointGroup& rotations,
                       ScalingEffort effort, ScaleFitter& fitter)
    : sweeps_(std::move(sweeps)),
      surfaces_(effort.surfaces && std::ranges::any_of(sweeps_, &Sweep::oriented)),
      first_frames_{0} {
  std::vector<int> frame_counts;
  for (const Sweep& sweep : sweeps_) {
    frame_counts.push_back(static_cast<int>(sweep.frames));
    first_frames_.push_back(first_frames_.back() + frame_counts.back());
    for (std::int64_t frame = sweep.first_frame; frame < sweep.first_frame + sweep.frames; ++frame)
      beams_.push_back(sweep.goniometer.rotation_to_zero(static_cast<double>(frame) + 0.5) *
                       sweep.geometry.beam);
  }
  fit_ = fit_scales(make_problem(observations, rotations), frame_counts, absorption_owners(sweeps_),
                    effort.rounds, fitter);
  refer_to_best_frames();
  find_median_scales(main_sweeps);
}

int ScaleModel::frame_of(const Observation& observation) const {
  return first_frames_[observation.sweep] +
         static_cast<int>(sweeps_[observation.sweep].place_of(observation.frame));
}

float ScaleModel::falloff_of(const Observation& observation) const {
  // The first sweep's cell serves for all, so that equivalents from different sweeps have the same 1/d.
  const Vec3 q = sweeps_.front().a_matrix * to_vector(observation.index);
  return dot(q, q) / 2;
}

Surface ScaleModel::harmonics_for(const Observation& observation) const {
  const Sweep& sweep = sweeps_[observation.sweep];
  if (!sweep.oriented) return {};
  const Vec3 ray = unit(beams_[frame_of(observation)] +
                        sweep.a_matrix * to_vector(observation.index) * sweep.geometry.wavelength);
  return harmonics_of(sweep.goniometer.mount ? project(*sweep.goniometer.mount, ray) : ray);
}

ScalingProblem ScaleModel::make_problem(std::span<const Observation> observations,
                                        const PointGroup& rotations) const {
  std::vector<OrbitEntry> entries =
      by_orbit(observations, Orbits(rotations), [](const Observation&) { return true; });

  ScalingProblem problem{.reflection_starts = {0}};
  std::vector<OrbitEntry> repeated;  // a lone observation says nothing about the scales
  repeated.reserve(entries.size());
  for_each_run(std::span(entries), &OrbitEntry::key, [&](std::span<OrbitEntry> reflection) {
    if (reflection.size() < 2) return;
    repeated.insert(repeated.end(), reflection.begin(), reflection.end());
    problem.reflection_starts.push_back(static_cast<int>(repeated.size()));
  });
  problem.observations.resize(repeated.size());
  problem.intensities_per_count.resize(repeated.size());
  if (surfaces_) problem.harmonics.resize(repeated.size());
  constexpr std::size_t observations_a_share = 256;  // all of these are fetched into the cache at once
  for_each_range(repeated.size(), observations_a_share, [&](std::size_t first, std::size_t end) {
    prefetch(std::span(repeated).subspan(first, end - first), observations);
    for (std::size_t i = first; i < end; ++i) {
      const Observation& each = observations[repeated[i].observation];
      problem.observations[i] = {each.intensity, square(each.sigma), falloff_of(each), frame_of(each),
                                 repeated[i].friedel_sign};
      problem.intensities_per_count[i] = each.intensity_per_count;
      if (surfaces_) problem.harmonics[i] = harmonics_for(each);
    }
  });
  for (int sweep = 0; sweep < std::ssize(sweeps_); ++sweep)
    problem.sweep_of_frame.resize(first_frames_[sweep + 1], sweep);
  list_by_frame(problem);
  return problem;
}

/// Shifts the parameters so that the merged intensities have the B factor of the least damaged frames, and
/// the scale of the median frame.
void ScaleModel::refer_to_best_frames() {
  constexpr double least_damaged_quantile = 0.02;  // not the minimum, which one noisy frame could set
  std::vector<FrameParameters>& frames = fit_.parameters.frames;
  const float log_scale = quantile(frames, 0.5, [](FrameParameters each) { return each.log_scale; });
  const float b_factor =
      quantile(frames, least_damaged_quantile, [](FrameParameters each) { return each.b_factor; });
  for (FrameParameters& frame : frames) frame = {frame.log_scale - log_scale, frame.b_factor - b_factor};
}

/// A lattice may be false, and then all its frames are blank. Only a true lattice can show that.
void ScaleModel::find_median_scales(std::span<const int> main_sweeps) {
  const auto median_of = [&](std::size_t sweep) {
    return quantile(std::span(fit_.parameters.frames).subspan(first_frames_[sweep], sweeps_[sweep].frames),
                    0.5, [](FrameParameters each) { return each.log_scale; });
  };
  for (std::size_t sweep = 0; sweep < sweeps_.size(); ++sweep)
    median_log_scales_.push_back(std::max(median_of(sweep), median_of(main_sweeps[sweep])));
}

Observation ScaleModel::scaled(Observation observation) const {
  const float surface =
      surfaces_ ? surface_height(fit_.parameters.surfaces[observation.sweep], harmonics_for(observation)) : 0;
  const float factor =
      1 / scale_from(fit_.parameters.frames[frame_of(observation)], falloff_of(observation), surface);
  observation.intensity *= factor;
  observation.sigma *= factor;
  observation.scale *= factor;
  observation.intensity_per_count *= factor;
  return observation;
}

std::vector<FrameScale> ScaleModel::scales_of(int sweep) const {
  std::vector<FrameScale> scales;
  for (int i = first_frames_[sweep]; i < first_frames_[sweep + 1]; ++i)
    scales.push_back({std::exp(fit_.parameters.frames[i].log_scale), fit_.parameters.frames[i].b_factor});
  return scales;
}

}  // namespace braggd
