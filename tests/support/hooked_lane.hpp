// CPU back ends that a test can hold up, or make fail.
#pragma once

#include "cpu/worker.hpp"
#include "pipeline/cpu_fallback.hpp"

namespace braggd::test {

/// Called before each of a back end's calls, with its name and any frames.
using Hook = std::function<void(std::string_view call, std::span<const Frame> frames)>;

class HookedLane final : public Lane {
 public:
  /// `search`, if given, takes the place of the lane's own.
  explicit HookedLane(Hook hook, LatticeSearch* search = nullptr) : hook_(std::move(hook)), search_(search) {}

  std::vector<FoundSpots> find_spots(std::span<const Frame> batch, const Snapshot& snapshot,
                                     StageTimes& times) override {
    return lane("find_spots", batch).find_spots(batch, snapshot, times);
  }
  LatticeSearch& lattice_search() override { return search_ != nullptr ? *search_ : lane_->lattice_search(); }
  std::vector<Reflection> integrate(int image, const IntegrationPlan& plan) override {
    return lane("integrate").integrate(image, plan);
  }
  PlanSums sum_shoeboxes(std::span<const Frame> frames, const Snapshot& snapshot,
                         const ShoeboxPlan& plan) override {
    return lane("sum_shoeboxes").sum_shoeboxes(frames, snapshot, plan);
  }
  PlanSums sum_still_shoeboxes(int image, const ShoeboxPlan& plan) override {
    return lane("sum_still_shoeboxes").sum_still_shoeboxes(image, plan);
  }
  std::vector<std::uint32_t> background_bins(int image) override {
    return lane("background_bins").background_bins(image);
  }
  std::vector<std::uint8_t> pixels(int image) override { return lane("pixels").pixels(image); }

 private:
  Lane& lane(std::string_view call, std::span<const Frame> frames = {}) {
    hook_(call, frames);
    return *lane_;
  }

  Hook hook_;
  LatticeSearch* search_;
  std::unique_ptr<Lane> lane_ = cpu::make_lane();
};

class HookedFitter final : public ScaleFitter {
 public:
  explicit HookedFitter(Hook hook) : hook_(std::move(hook)) {}

  void load(const ScalingProblem& problem) override { fitter("load").load(problem); }
  std::span<const FrameSums> evaluate(const ScaleParameters& parameters, const ErrorModel* reweigh) override {
    return fitter("evaluate").evaluate(parameters, reweigh);
  }
  std::span<const ObservationTerm> terms() override { return fitter("terms").terms(); }
  std::vector<CrystalFit> fit_crystals(const CrystalBatch& batch) override {
    return fitter("fit_crystals").fit_crystals(batch);
  }

 private:
  ScaleFitter& fitter(std::string_view call) {
    hook_(call, {});
    return *fitter_;
  }

  Hook hook_;
  std::unique_ptr<ScaleFitter> fitter_ = cpu::make_scale_fitter();
};

/// It stands in for a GPU.
inline Worker hooked_gpu(const Hook& hook, const std::shared_ptr<GpuHealth>& health) {
  Worker worker{.name = "GPU", .batch_frames = 2, .make_scale_fitter = [hook] {
                  return std::make_unique<HookedFitter>(hook);
                }};
  for (int i = 0; i < 2; ++i) worker.lanes.push_back(std::make_unique<HookedLane>(hook));
  return with_cpu_fallback(std::move(worker), health, {cpu::make_lane, cpu::make_scale_fitter});
}

}  // namespace braggd::test
