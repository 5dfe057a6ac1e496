#include "pipeline/cpu_fallback.hpp"

namespace braggd {
namespace {

/// Leaks a lane or fitter on purpose, because freeing the memory of a hung GPU would hang too.
void keep_for_ever(std::shared_ptr<const void> tool) {
  static std::mutex mutex;
  static auto* const kept = new std::vector<std::shared_ptr<const void>>;
  const std::scoped_lock lock(mutex);
  kept->push_back(std::move(tool));
}

/// A GPU's lane or fitter, with a CPU replacement that is made when the GPU fails.
template <class Tool>
class WithCpuFallback {
 public:
  WithCpuFallback(std::unique_ptr<Tool> on_gpu, std::shared_ptr<GpuHealth> health,
                  std::function<std::unique_ptr<Tool>()> make_on_cpu)
      : on_gpu_(std::move(on_gpu)), health_(std::move(health)), make_on_cpu_(std::move(make_on_cpu)) {}
  WithCpuFallback(const WithCpuFallback&) = delete;
  WithCpuFallback& operator=(const WithCpuFallback&) = delete;
  ~WithCpuFallback() {
    if (health_->is_retired()) keep_for_ever(std::move(on_gpu_));
  }

  /// Makes a call that depends on no earlier call.
  template <class Call>
  auto call(Call call) {
    if (!health_->is_retired()) {
      try {
        const GpuHealth::Call watched = health_->begin_call();
        return call(*on_gpu_);
      } catch (const GpuFailure& failure) {
        health_->retire(failure.what());
      }
    }
    if (!on_cpu_) on_cpu_ = make_on_cpu_();
    return call(*on_cpu_);
  }

  /// Makes a call that leaves state on the device, such as decoded images.
  template <class Call>
  auto begin(Call first) {
    return call([&](Tool& tool) {
      state_holder_ = &tool;
      return first(tool);
    });
  }

  /// Makes a call that needs the state from `begin`. If the GPU has failed since then, `restore` first
  /// rebuilds that state on the CPU.
  template <class Restore, class Call>
  auto resume(Restore restore, Call next) {
    return call([&](Tool& tool) {
      if (std::exchange(state_holder_, &tool) != &tool) restore(tool);
      return next(tool);
    });
  }

 private:
  std::unique_ptr<Tool> on_gpu_, on_cpu_;
  std::shared_ptr<GpuHealth> health_;
  std::function<std::unique_ptr<Tool>()> make_on_cpu_;
  Tool* state_holder_{};
};

class FallbackSearch final : public LatticeSearch {
 public:
  explicit FallbackSearch(WithCpuFallback<Lane>& lane) : lane_(lane) {}

  std::span<const DirectionPeak> find_peaks(std::span<const Vec3> vectors,
                                            const HistogramLayout& layout) override {
    return lane_.call([&](Lane& lane) { return lane.lattice_search().find_peaks(vectors, layout); });
  }
  std::span<const int> score_directions(std::span<const Vec3> vectors, float length) override {
    return lane_.call([&](Lane& lane) { return lane.lattice_search().score_directions(vectors, length); });
  }
  std::span<const Twist> find_twists(std::span<const Vec3> vectors, std::span<const Mat3> axes,
                                     TwistSteps steps) override {
    return lane_.call([&](Lane& lane) { return lane.lattice_search().find_twists(vectors, axes, steps); });
  }
  Bases find_bases(std::span<const Vec3> vectors, int searched, const HistogramLayout& layout) override {
    return lane_.call(
        [&](Lane& lane) { return lane.lattice_search().find_bases(vectors, searched, layout); });
  }
  MixtureFit fit_mixture(std::span<const ReciprocalSpot> spots, const MixtureProblem& problem) override {
    return lane_.call([&](Lane& lane) { return lane.lattice_search().fit_mixture(spots, problem); });
  }

 private:
  WithCpuFallback<Lane>& lane_;
};

class FallbackLane final : public Lane {
 public:
  FallbackLane(std::unique_ptr<Lane> lane, std::shared_ptr<GpuHealth> health, const Fallback& fallback)
      : lane_(std::move(lane), std::move(health), fallback.make_lane) {}

  std::vector<FoundSpots> find_spots(std::span<const Frame> batch, const Snapshot& snapshot,
                                     StageTimes& times) override {
    batch_ = batch;
    snapshot_ = &snapshot;
    return lane_.begin([&](Lane& lane) { return lane.find_spots(batch, snapshot, times); });
  }
  LatticeSearch& lattice_search() override { return search_; }
  std::vector<Reflection> integrate(int image, const IntegrationPlan& plan) override {
    return with_images([&](Lane& lane) { return lane.integrate(image, plan); });
  }
  PlanSums sum_shoeboxes(std::span<const Frame> frames, const Snapshot& snapshot,
                         const ShoeboxPlan& plan) override {
    return lane_.call([&](Lane& lane) { return lane.sum_shoeboxes(frames, snapshot, plan); });
  }
  PlanSums sum_still_shoeboxes(int image, const ShoeboxPlan& plan) override {
    return with_images([&](Lane& lane) { return lane.sum_still_shoeboxes(image, plan); });
  }
  std::vector<std::uint32_t> background_bins(int image) override {
    return with_images([&](Lane& lane) { return lane.background_bins(image); });
  }
  std::vector<std::uint8_t> pixels(int image) override {
    return with_images([&](Lane& lane) { return lane.pixels(image); });
  }

 private:
  template <class Call>
  std::invoke_result_t<Call, Lane&> with_images(Call call) {
    const auto decode_again = [&](Lane& lane) {
      StageTimes times;
      lane.find_spots(batch_, *snapshot_, times);
    };
    return lane_.resume(decode_again, call);
  }

  WithCpuFallback<Lane> lane_;
  FallbackSearch search_{lane_};
  std::span<const Frame> batch_;
  const Snapshot* snapshot_{};
};

class FallbackFitter final : public ScaleFitter {
 public:
  FallbackFitter(std::unique_ptr<ScaleFitter> fitter, std::shared_ptr<GpuHealth> health,
                 const Fallback& fallback)
      : fitter_(std::move(fitter), std::move(health), fallback.make_scale_fitter) {}

  void load(const ScalingProblem& problem) override {
    problem_ = &problem;
    weighted_with_.reset();
    fitter_.begin([&](ScaleFitter& fitter) { fitter.load(problem); });
  }
  std::span<const FrameSums> evaluate(const ScaleParameters& parameters, const ErrorModel* reweigh) override {
    latest_ = parameters;
    const std::span<const FrameSums> sums =
        with_problem([&](ScaleFitter& fitter) { return fitter.evaluate(parameters, reweigh); });
    if (reweigh != nullptr) weighted_with_ = {parameters, *reweigh};
    return sums;
  }
  std::span<const ObservationTerm> terms() override {
    return with_problem([](ScaleFitter& fitter) { return fitter.terms(); });
  }
  std::vector<CrystalFit> fit_crystals(const CrystalBatch& batch) override {
    return fitter_.call([&](ScaleFitter& fitter) { return fitter.fit_crystals(batch); });
  }

 private:
  template <class Call>
  std::invoke_result_t<Call, ScaleFitter&> with_problem(Call call) {
    const auto load_again = [&](ScaleFitter& fitter) {
      fitter.load(*problem_);
      if (!weighted_with_) return;
      fitter.evaluate(weighted_with_->first, &weighted_with_->second);
      fitter.evaluate(latest_, nullptr);
    };
    return fitter_.resume(load_again, call);
  }

  WithCpuFallback<ScaleFitter> fitter_;
  const ScalingProblem* problem_{};
  std::optional<std::pair<ScaleParameters, ErrorModel>> weighted_with_;  // source of the current weights
  ScaleParameters latest_;
};

}  // namespace

Worker with_cpu_fallback(Worker worker, std::shared_ptr<GpuHealth> health, const Fallback& fallback) {
  for (std::unique_ptr<Lane>& lane : worker.lanes)
    lane = std::make_unique<FallbackLane>(std::move(lane), health, fallback);
  worker.make_scale_fitter = [make = worker.make_scale_fitter, health, fallback] {
    return std::make_unique<FallbackFitter>(make(), health, fallback);
  };
  worker.health = std::move(health);
  return worker;
}

}  // namespace braggd
