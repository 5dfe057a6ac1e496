// The sums over observations that fitting scales takes, which each back end implements.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "model/results/merged.hpp"
#include "model/results/still.hpp"

namespace braggd {

/// The absorption surface's spherical harmonics, of orders 1 to 6.
constexpr int surface_order = 6;
constexpr int surface_terms = surface_order * (surface_order + 2);
using Surface = std::array<float, surface_terms>;

struct ScalingObservation {
  float intensity{}, variance{};
  float falloff{};     // 1 / (2 d^2): what a B factor multiplies
  int frame{};         // counted through all sweeps
  int friedel_sign{};  // 1 for the minus one of two Friedel mates that may differ
};

struct ScalingProblem {
  std::vector<ScalingObservation> observations;  // those of one unique reflection together
  std::vector<Surface> harmonics;                // for each of them; empty without absorption surfaces
  std::vector<int> reflection_starts;            // each one's first observation, and then the end
  std::vector<int> by_frame, frame_starts;       // the observations again, frame by frame
  std::vector<int> sweep_of_frame;
};

/// The logarithm of an observation's scale is `log_scale - b_factor * falloff`, plus its sweep's surface.
struct FrameParameters {
  float log_scale{}, b_factor{};
};

struct ScaleParameters {
  std::vector<FrameParameters> frames;
  std::vector<Surface> surfaces;  // for each sweep
};

/// How one observation stands to the merge. Derivatives are by the logarithm of its scale.
struct ObservationTerm {
  float scale{};
  float weight{};
  float misfit{};        // half its share of chi squared
  float neg_gradient{};  // minus the derivative of the whole misfit
  float curvature{};     // the second derivative, allowing for the merge following it
};

/// Those terms, summed over one frame and taken by its parameters.
struct FrameSums {
  float misfit{};
  FrameParameters neg_gradient;
  float scale_scale{}, scale_b{}, b_b{};
  Surface surface_neg_gradient{};
};

/// Spans are valid until the next call.
class ScaleFitter : public Interface {
 public:
  /// The problem must outlive the calls that follow.
  virtual void load(const ScalingProblem& problem) = 0;

  /// Merges with these scales, and holds each frame against that merge. With `reweigh`, the weights are
  /// first set afresh from that error model, and lowered for outliers. The first call must give it.
  virtual std::span<const FrameSums> evaluate(const ScaleParameters& parameters,
                                              const ErrorModel* reweigh) = 0;

  /// As of the latest evaluation.
  virtual std::span<const ObservationTerm> terms() = 0;

  /// Scales and post-refines each still crystal against the running merge. It needs no problem to be loaded.
  virtual std::vector<CrystalFit> fit_crystals(const CrystalBatch& batch) = 0;
};

}  // namespace braggd
