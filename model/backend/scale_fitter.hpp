// The heavy sums over observations that scaling needs, which each back end implements.
#pragma once

#include <array>
#include <boost/core/noinit_adaptor.hpp>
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
  int frame{};         // numbered consecutively through all the sweeps
  int friedel_sign{};  // 0 for I(+) and for a centric reflection; 1 for I(-)
};

struct ScalingProblem {
  std::vector<ScalingObservation> observations;  // grouped by unique reflection
  std::vector<float> intensities_per_count;      // each observation's; only the error model needs them
  /// One for each observation; empty without absorption surfaces. They are not cleared before they are set,
  /// since one thread would take longer to clear them than all take to calculate them.
  std::vector<Surface, boost::noinit_adaptor<std::allocator<Surface>>> harmonics;
  std::vector<int> reflection_starts;  // each unique reflection's first observation, and then the end
  /// Observation numbers grouped by frame, and where each frame starts.
  std::vector<int> by_frame, frame_starts;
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

/// One observation's terms in the scaling target. Derivatives are with respect to the logarithm of its scale.
struct ObservationTerm {
  float scale{};
  float weight{};
  float misfit{};        // half of its contribution to chi squared
  float neg_gradient{};  // minus the derivative of the whole misfit
  float curvature{};     // the second derivative, allowing for the change in the merged intensity
};

/// The ObservationTerms of one frame, summed and converted to derivatives with respect to its parameters.
struct FrameSums {
  float misfit{};
  FrameParameters neg_gradient;
  float scale_scale{}, scale_b{}, b_b{};  // the second derivatives
  Surface surface_neg_gradient{};
};

/// Each returned span is valid until the next call.
class ScaleFitter : public Interface {
 public:
  /// The problem must outlive the calls that follow.
  virtual void load(const ScalingProblem& problem) = 0;

  /// Merges with these scales, and compares each frame with that merge. If `reweigh` is not null, the weights
  /// are first recalculated from that error model, and lowered for outliers. It must not be null in the first
  /// call.
  virtual std::span<const FrameSums> evaluate(const ScaleParameters& parameters,
                                              const ErrorModel* reweigh) = 0;

  /// Each observation's terms, from the latest evaluation.
  virtual std::span<const ObservationTerm> terms() = 0;

  /// Scales and post-refines each still's crystal against the running merge. It does not need `load`.
  virtual std::vector<CrystalFit> fit_crystals(const CrystalBatch& batch) = 0;
};

}  // namespace braggd
