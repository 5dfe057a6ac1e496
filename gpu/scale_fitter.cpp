// The GPU's implementation of the sums for scaling rotations and for post-refining stills.
#include "gpu/worker.hpp"

#include "gpu/kernels/launch.hpp"
#include "support/parallel.hpp"

namespace braggd::gpu {
namespace {

class GpuScaleFitter final : public ScaleFitter {
 public:
  GpuScaleFitter(int gpu_id, Seconds timeout) : stream_(gpu_id, timeout) {}

  void load(const ScalingProblem& problem) override {
    stream_.select_gpu();
    terms_.reserve(problem.observations.size());
    mate_variances_.reserve(problem.reflection_starts.size());
    sums_.reserve(problem.sweep_of_frame.size());
    work_ = {{.observations = stream_.upload<ScalingObservation>(problem.observations, observations_),
              .harmonics = problem.harmonics.empty() ? nullptr
                                                     : stream_.upload<Surface>(problem.harmonics, harmonics_),
              .reflection_starts = stream_.upload<int>(problem.reflection_starts, reflection_starts_),
              .by_frame = stream_.upload<int>(problem.by_frame, by_frame_),
              .frame_starts = stream_.upload<int>(problem.frame_starts, frame_starts_),
              .sweep_of_frame = stream_.upload<int>(problem.sweep_of_frame, sweep_of_frame_),
              .terms = terms_.data(),
              .mate_variances = mate_variances_.data()},
             static_cast<int>(problem.observations.size()),
             static_cast<int>(problem.reflection_starts.size()) - 1,
             static_cast<int>(problem.sweep_of_frame.size())};
    stream_.wait();
  }

  std::span<const FrameSums> evaluate(const ScaleParameters& parameters, const ErrorModel* reweigh) override {
    work_.view.frames = stream_.upload<FrameParameters>(parameters.frames, frames_);
    work_.view.surfaces = stream_.upload<Surface>(parameters.surfaces, surfaces_);
    launch_scaling(work_, reweigh, sums_.data(), stream_);
    return host_sums_ = stream_.download(sums_.data(), work_.frames);
  }

  std::span<const ObservationTerm> terms() override {
    host_terms_.reserve(std::max<std::size_t>(work_.observations, usual_observations));
    stream_.copy(terms_.data(), work_.observations, host_terms_.data());
    stream_.wait();
    return {host_terms_.data(), host_terms_.data() + work_.observations};
  }

  std::vector<CrystalFit> fit_crystals(const CrystalBatch& batch) override {
    stream_.select_gpu();
    std::vector<CrystalFit> fits;
    do {
      std::ranges::copy(fit_leading(std::span(batch.crystals).subspan(fits.size()), batch.prior),
                        std::back_inserter(fits));
    } while (fits.size() < batch.crystals.size());
    return fits;
  }

 private:
  /// Fits as many of the crystals as the usual buffer holds, and at least one if there is any.
  std::vector<CrystalFit> fit_leading(std::span<const std::span<const PartialObservation>> crystals,
                                      const CrystalPrior& prior) {
    std::vector<int> starts{0};
    for (const std::span<const PartialObservation> crystal : crystals) {
      if (starts.size() > 1 && starts.back() + crystal.size() > usual_observations) break;
      starts.push_back(starts.back() + static_cast<int>(crystal.size()));
    }
    const std::size_t count = starts.size() - 1;
    if (count > 0) host_partials_.reserve(std::max<std::size_t>(starts.back(), usual_observations));
    for_each_index(count,
                   [&](std::size_t i) { std::ranges::copy(crystals[i], host_partials_.data() + starts[i]); });
    fits_.reserve(count);
    launch_crystal_fits(
        stream_.upload(std::span<const PartialObservation>(host_partials_.data(), starts.back()), partials_),
        {stream_.upload<int>(starts, crystal_starts_), starts.size()}, prior, fits_.data(), stream_);
    return stream_.download(fits_.data(), count);
  }

  // Initial capacities. They are generous, because growing a buffer stalls the GPU.
  static constexpr std::size_t usual_observations = 1 << 20;
  static constexpr std::size_t usual_frames = 1 << 16;
  static constexpr std::size_t usual_reflections = usual_observations / 2;  // unique ones, at multiplicity 2
  static constexpr std::size_t usual_sweeps = 64;

  Stream stream_;  // declared first, because it selects the GPU on which the buffers are allocated
  ScalingWork work_;
  GpuBuffer<ScalingObservation> observations_{usual_observations};
  GpuBuffer<Surface> harmonics_{usual_observations}, surfaces_{usual_sweeps};
  GpuBuffer<int> reflection_starts_{usual_reflections}, by_frame_{usual_observations};
  GpuBuffer<int> frame_starts_{usual_frames}, sweep_of_frame_{usual_frames};
  GpuBuffer<FrameParameters> frames_{usual_frames};
  GpuBuffer<ObservationTerm> terms_{usual_observations};
  GpuBuffer<float> mate_variances_{usual_reflections};
  GpuBuffer<FrameSums> sums_{usual_frames};
  GpuBuffer<PartialObservation> partials_{usual_observations};
  StagingBuffer<PartialObservation> host_partials_;  // allocated only if there are stills
  GpuBuffer<int> crystal_starts_{usual_frames};
  GpuBuffer<CrystalFit> fits_{usual_frames};
  std::vector<FrameSums> host_sums_;
  StagingBuffer<ObservationTerm> host_terms_;  // allocated only if there is a rotation
};

}  // namespace

std::unique_ptr<ScaleFitter> make_scale_fitter(int gpu_id, Seconds timeout) {
  auto fitter = std::make_unique<GpuScaleFitter>(gpu_id, timeout);
  // CUDA loads a kernel at its first launch, so an empty problem is run to get that delay over with.
  const ErrorModel errors;
  fitter->load({.reflection_starts = {0}, .frame_starts = {0}});
  fitter->evaluate({}, &errors);
  fitter->fit_crystals({});
  return fitter;
}

}  // namespace braggd::gpu
