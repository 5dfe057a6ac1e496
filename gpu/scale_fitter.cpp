// The GPU's implementation of the sums for scaling rotations and for post-refining stills.
#include "gpu/worker.hpp"

#include "gpu/kernels/launch.hpp"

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
    return host_terms_ = stream_.download(terms_.data(), work_.observations);
  }

  std::vector<CrystalFit> fit_crystals(const CrystalBatch& batch) override {
    stream_.select_gpu();
    fits_.reserve(batch.starts.size());
    launch_crystal_fits(stream_.upload<PartialObservation>(batch.observations, partials_),
                        {stream_.upload<int>(batch.starts, crystal_starts_), batch.starts.size()},
                        batch.prior, fits_.data(), stream_);
    return stream_.download(fits_.data(), batch.starts.size() - 1);
  }

 private:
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
  GpuBuffer<int> crystal_starts_{usual_frames};
  GpuBuffer<CrystalFit> fits_{usual_frames};
  std::vector<FrameSums> host_sums_;
  std::vector<ObservationTerm> host_terms_;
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
