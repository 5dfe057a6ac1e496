// The CPU's implementation of the sums for scaling rotations and for post-refining stills.
#include "cpu/worker.hpp"

#include "crystal/scaling/scale_terms.hpp"
#include "crystal/serial/crystal_fit.hpp"

namespace braggd::cpu {
namespace {

BRAGGD_VECTORISED void update_scales(const ScalingView& view, int observations) {
  for (int i = 0; i < observations; ++i) update_scale(view, i);
}

BRAGGD_VECTORISED void sum_frames(const ScalingView& view, std::span<FrameSums> sums) {
  for (int frame = 0; frame < std::ssize(sums); ++frame) sums[frame] = sum_frame<Solo>(view, frame);
}

BRAGGD_VECTORISED void fit_each_crystal(const CrystalBatch& batch, std::span<CrystalFit> fits) {
  for (std::size_t i = 0; i < fits.size(); ++i)
    fits[i] = fit_crystal<Solo>(batch.observations.data() + batch.starts[i],
                                batch.starts[i + 1] - batch.starts[i], batch.prior);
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
    update_scales(view_, static_cast<int>(terms_.size()));
    for (int reflection = 0; reflection < std::ssize(mate_variances_); ++reflection) {
      if (reweigh != nullptr) reweigh_reflection(view_, *reweigh, reflection);
      compare_with_merge(view_, reflection);
    }
    sum_frames(view_, sums_);
    return sums_;
  }

  std::span<const ObservationTerm> terms() override { return terms_; }

  std::vector<CrystalFit> fit_crystals(const CrystalBatch& batch) override {
    std::vector<CrystalFit> fits(batch.starts.size() - 1);
    fit_each_crystal(batch, fits);
    return fits;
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
