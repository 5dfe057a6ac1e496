// One step of iteratively reweighted least squares against the merged intensities, split into the work for
// one observation, one unique reflection and one frame. The CPU and the GPU share this code.
#pragma once

#include "crystal/scaling/consensus.hpp"
#include "model/backend/scale_fitter.hpp"

namespace braggd {

/// A ScalingProblem and its parameters, in host or GPU memory.
struct ScalingView {
  const ScalingObservation* observations{};
  const Surface* harmonics{};  // null without surfaces
  const int* reflection_starts{};
  const int* by_frame{};
  const int* frame_starts{};
  const int* sweep_of_frame{};
  const FrameParameters* frames{};
  const Surface* surfaces{};
  ObservationTerm* terms{};
  /// For each reflection, the variance between its Friedel mates times its total weight. That product does
  /// not change with the overall scale.
  float* mate_variances{};
};

/// The logarithm of the absorption correction in one direction. Eight running sums let the loop vectorise
/// with a fixed order of additions.
BRAGGD_HD inline float surface_height(const Surface& surface, const Surface& harmonics) {
  constexpr int width = 8;
  static_assert(surface_terms % width == 0);
  std::array<float, width> sums{};
  for (int first = 0; first < surface_terms; first += width) {
    for (int i = 0; i < width; ++i) sums[i] += surface[first + i] * harmonics[first + i];
  }
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

/// An observation's scale g. The clamp keeps g safe to divide by, even for a frame with no crystal in the
/// beam.
BRAGGD_HD inline float scale_from(FrameParameters frame, float falloff, float surface) {
  constexpr float largest_log_scale = 12.0F;  // far beyond any real scale, but g^4 still fits a float
  return std::exp(std::clamp(frame.log_scale - frame.b_factor * falloff + surface, -largest_log_scale,
                             largest_log_scale));
}

BRAGGD_HD inline void update_scale(const ScalingView& view, int i) {
  const ScalingObservation& observation = view.observations[i];
  const float surface =
      view.harmonics == nullptr
          ? 0
          : surface_height(view.surfaces[view.sweep_of_frame[observation.frame]], view.harmonics[i]);
  view.terms[i].scale = scale_from(view.frames[observation.frame], observation.falloff, surface);
}

/// The weighted sums of a reflection's scaled observations, by Friedel mate. `mate_variance` is left at 0.
BRAGGD_HD inline Consensus consensus_of(const ScalingView& view, int reflection) {
  WeightedSum plus;
  WeightedSum minus;
  for (int i = view.reflection_starts[reflection]; i < view.reflection_starts[reflection + 1]; ++i) {
    const double weighted_scale = static_cast<double>(view.terms[i].weight) * view.terms[i].scale;
    WeightedSum& mate = view.observations[i].friedel_sign == 0 ? plus : minus;
    mate.weight += weighted_scale * view.terms[i].scale;
    mate.sum += weighted_scale * view.observations[i].intensity;
  }
  return {{plus, minus}};
}

/// Gives each observation of a reflection a Cauchy weight, from its deviation from the other observations.
BRAGGD_HD inline void reweigh_reflection(const ScalingView& view, const ErrorModel& errors, int reflection) {
  constexpr int robust_rounds = 3;      // empirical: each round takes more of an outlier out of the mean
  constexpr double halving_sigmas = 4;  // halves the weight; ordinary noise keeps nearly all of its weight
  const int first = view.reflection_starts[reflection];
  const int end = view.reflection_starts[reflection + 1];
  for (int i = first; i < end; ++i) view.terms[i].weight = 1;
  const auto rough = static_cast<float>(consensus_of(view, reflection).of(0).mean());
  const auto variance_of = [&](int i) {
    return total_variance(errors, view.observations[i].variance, view.terms[i].scale * rough);
  };
  for (int i = first; i < end; ++i) view.terms[i].weight = 1 / variance_of(i);

  const double mate_variance = errors.anomalous * square(rough);
  for (int round = 0; round < robust_rounds; ++round) {
    Consensus consensus = consensus_of(view, reflection);
    consensus.mate_variance = mate_variance;
    for (int i = first; i < end; ++i) {
      const double scale = view.terms[i].scale;
      const double deviation = consensus.deviation_squared(
          view.observations[i].friedel_sign, view.observations[i].intensity / scale,
          variance_of(i) / square(scale), view.terms[i].weight * square(scale));
      view.terms[i].weight =
          static_cast<float>(1 / (variance_of(i) * (1 + deviation / square(halving_sigmas))));
    }
  }
  view.mate_variances[reflection] =
      static_cast<float>(mate_variance * consensus_of(view, reflection).of(0).weight);
}

/// Merges one reflection with the current scales, and sets each observation's misfit and its derivatives.
BRAGGD_HD inline void compare_with_merge(const ScalingView& view, int reflection) {
  const int first = view.reflection_starts[reflection];
  const int end = view.reflection_starts[reflection + 1];
  Consensus consensus = consensus_of(view, reflection);
  const double whole_weight = consensus.mates[0].weight + consensus.mates[1].weight;
  consensus.mate_variance = view.mate_variances[reflection] / whole_weight;
  const WeightedSum plus = consensus.of(0);
  const WeightedSum minus = consensus.of(1);
  const double mates_misfit =
      consensus.mate_variance > 0 ? square(plus.mean() - minus.mean()) / consensus.mate_variance : 0;
  for (int i = first; i < end; ++i) {
    ObservationTerm& term = view.terms[i];
    const WeightedSum& merged = view.observations[i].friedel_sign == 0 ? plus : minus;
    const double expected = term.scale * merged.mean();
    const double residual = view.observations[i].intensity - expected;
    const double weight = static_cast<double>(term.weight) * term.scale * term.scale;
    const double share_of_mates = mates_misfit * weight / whole_weight;
    term.misfit = static_cast<float>((term.weight * square(residual) + share_of_mates) / 2);
    term.neg_gradient = static_cast<float>(term.weight * residual * expected - share_of_mates);
    // The merged mean follows an observation by its share of the weight, which lessens the curvature.
    term.curvature =
        static_cast<float>(term.weight * square(expected) * std::max(1 - weight / merged.weight, 0.0));
  }
}

/// Sums one frame's terms, as derivatives by its parameters. A `Team` is the threads that share one frame: a
/// warp on a GPU, and a single thread on the CPU. Every thread gets the complete sums.
template <class Team>
BRAGGD_HD FrameSums sum_frame(const ScalingView& view, int frame) {
  FrameSums sums;
  for (int place = view.frame_starts[frame] + Team::rank(); place < view.frame_starts[frame + 1];
       place += Team::size) {
    const int i = view.by_frame[place];
    const ObservationTerm term = view.terms[i];
    const float log_scale_per_b = -view.observations[i].falloff;
    sums.misfit += term.misfit;
    sums.neg_gradient = {sums.neg_gradient.log_scale + term.neg_gradient,
                         sums.neg_gradient.b_factor + term.neg_gradient * log_scale_per_b};
    sums.scale_scale += term.curvature;
    sums.scale_b += term.curvature * log_scale_per_b;
    sums.b_b += term.curvature * log_scale_per_b * log_scale_per_b;
    if (view.harmonics == nullptr) continue;
    for (int j = 0; j < surface_terms; ++j)
      sums.surface_neg_gradient[j] += term.neg_gradient * view.harmonics[i][j];
  }
  sums.misfit = Team::sum(sums.misfit);
  sums.neg_gradient = {Team::sum(sums.neg_gradient.log_scale), Team::sum(sums.neg_gradient.b_factor)};
  sums.scale_scale = Team::sum(sums.scale_scale);
  sums.scale_b = Team::sum(sums.scale_b);
  sums.b_b = Team::sum(sums.b_b);
  for (int j = 0; j < surface_terms; ++j)
    sums.surface_neg_gradient[j] = Team::sum(sums.surface_neg_gradient[j]);
  return sums;
}

}  // namespace braggd
