// The CPU's implementation of the sums for scaling rotations and for post-refining stills.
#include "cpu/worker.hpp"

#include "crystal/scaling/scale_terms.hpp"
#include "crystal/serial/crystal_fit.hpp"
#include "support/parallel.hpp"

namespace braggd::cpu {
namespace {

// A thread takes this many at once. Smaller shares would cost more to deal out.
constexpr std::size_t observations_a_share = 4096, reflections_a_share = 512, frames_a_share = 8;

BRAGGD_VECTORISED void update_scales(const ScalingView& view, int first, int end) {
  for (int i = first; i < end; ++i) update_scale(view, i);
}

void compare_reflections(const ScalingView& view, const ErrorModel* reweigh, int first, int end) {
  for (int reflection = first; reflection < end; ++reflection) {
    if (reweigh != nullptr) reweigh_reflection(view, *reweigh, reflection);
    compare_with_merge(view, reflection);
  }
}

BRAGGD_VECTORISED void sum_frames(const ScalingView& view, int first, int end, std::span<FrameSums> sums) {
  for (int frame = first; frame < end; ++frame) sums[frame] = sum_frame<Solo>(view, frame);
}

BRAGGD_VECTORISED CrystalFit fit_one_crystal(const CrystalBatch& batch, std::size_t i) {
  return fit_crystal<Solo, cpu_pack_size>(batch.crystals[i], batch.prior);
}

class CpuScaleFitter final : public ScaleFitter {
 public:
  void load(const ScalingProblem& problem) override {
    terms_.assign(problem.observations.size(), {});
    mate_variances_.assign(problem.reflection_starts.size() - 1, 0);
    sums_.resize(problem.sweep_of_frame.size());
    view_ = {.observations = problem.observations.data(),
             .harmonics = problem.harmonics.empty() ? nullptr : problem.harmonics.data(),
             .reflection_starts = problem.reflection_starts.data(),
             .by_frame = problem.by_frame.data(),
             .frame_starts = problem.frame_starts.data(),
             .sweep_of_frame = problem.sweep_of_frame.data(),
             .terms = terms_.data(),
             .mate_variances = mate_variances_.data()};
  }

  std::span<const FrameSums> evaluate(const ScaleParameters& parameters, const ErrorModel* reweigh) override {
    view_.frames = parameters.frames.data();
    view_.surfaces = parameters.surfaces.data();
    for_each_range(terms_.size(), observations_a_share,
                   [&](int first, int end) { update_scales(view_, first, end); });
    for_each_range(mate_variances_.size(), reflections_a_share,
                   [&](int first, int end) { compare_reflections(view_, reweigh, first, end); });
    for_each_range(sums_.size(), frames_a_share,
                   [&](int first, int end) { sum_frames(view_, first, end, sums_); });
    return sums_;
  }

  std::span<const ObservationTerm> terms() override { return terms_; }

  std::vector<CrystalFit> fit_crystals(const CrystalBatch& batch) override {
    return map_indices(batch.crystals.size(), [&](std::size_t i) { return fit_one_crystal(batch, i); });
  }

 private:
  ScalingView view_;
  std::vector<ObservationTerm> terms_;
  std::vector<float> mate_variances_;
  std::vector<FrameSums> sums_;
};

}  // namespace

std::unique_ptr<ScaleFitter> make_scale_fitter() { return std::make_unique<CpuScaleFitter>(); }

}  // namespace braggd::cpu
