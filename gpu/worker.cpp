#include "gpu/worker.hpp"

#include "codec/decode.hpp"
#include "crystal/spots/background_bins.hpp"
#include "gpu/lattice_search.hpp"
#include "gpu/spot_finder.hpp"

#include "gpu/nvtx.hpp"
#include "gpu/shoeboxes.hpp"

namespace braggd::gpu {
namespace {

class GpuLane final : public Lane {
 public:
  GpuLane(int gpu_id, Seconds patience) : stream_(gpu_id, patience) {}

  std::vector<FoundSpots> find_spots(std::span<const Frame> batch, const Snapshot& snapshot,
                                     StageTimes& times) override {
    const StageRange range("decode and find spots");
    stream_.select_gpu();
    return spot_finder_.find(batch, snapshot, times);
  }

  LatticeSearch& lattice_search() override { return lattice_search_; }

  std::vector<Reflection> integrate(int image, const IntegrationPlan& plan) override {
    const StageRange range("predict and integrate");
    const ReflectionList list{predicted_.data(), static_cast<int>(predicted_.size()), count_.data()};
    stream_.clear(list.count, 1);
    launch_predict(plan, list, stream_);
    launch_box_sums(spot_finder_.batch().view(image), plan.shape, list, integrated_.data(), stream_);
    stream_.copy(list.count, 1, host_count_.data());
    stream_.wait();

    const int count = *host_count_.data();
    if (count > list.room) {
      integrated_.reserve(count);
      predicted_.reserve(count);
      return integrate(image, plan);
    }
    std::vector<Reflection> reflections(integrated_.data(), integrated_.data() + count);
    sort_by_index(reflections);
    return reflections;
  }

  std::vector<ShoeboxSums> sum_shoeboxes(std::span<const Frame> frames, const Snapshot& snapshot,
                                         const ShoeboxPlan& plan) override {
    const StageRange range("sum shoeboxes");
    return shoeboxes_.sum(frames, snapshot, plan, spot_finder_);
  }

  std::vector<ShoeboxIntensity> fit_shoeboxes(std::span<const ShoeboxSums> sums, std::span<const int> regions,
                                              const ProfileCorrections& profiles) override {
    const StageRange range("fit profiles");
    return shoeboxes_.fit(sums, regions, profiles);
  }

  std::vector<Sample> background_bins(int image) override {
    const std::size_t count = bin_grid(spot_finder_.batch().format.size).pixels();
    bins_.reserve(count);
    launch_background_bins(spot_finder_.batch().view(image), bins_.data(), stream_);
    stream_.wait();
    return {bins_.data(), bins_.data() + count};
  }

  std::vector<std::uint8_t> pixels(int image) override {
    return stream_.download(spot_finder_.batch().pixels_of(image), spot_finder_.batch().format.bytes());
  }

 private:
  static constexpr std::size_t usual_reflections = 1 << 15;

  Stream stream_;  // first, since it selects the GPU on which the others are made
  SpotFinder spot_finder_{stream_};
  GpuLatticeSearch lattice_search_{stream_};
  GpuShoeboxes shoeboxes_{stream_};
  GpuBuffer<Reflection> predicted_{usual_reflections};
  PinnedBuffer<Reflection> integrated_{usual_reflections};
  PinnedBuffer<Sample> bins_{batch_image_bytes / 60};
  GpuBuffer<int> count_{1};
  PinnedBuffer<int> host_count_{1};
};

/// CUDA loads a kernel when it is first launched, which takes milliseconds.
void warm_up(Lane& lane) {
  constexpr ImageSize size{64, 64};
  const Snapshot snapshot{
      .mask = std::make_shared<PixelMask>(PixelMask{Bitmap::cleared(size), Bitmap::cleared(size)})};
  for (const int pixel_bytes : {1, 2, 4}) {
    const ImageFormat format{size, pixel_bytes};
    const Frame blank =
        to_bitshuffle_lz4({.format = format, .data = share(std::vector<std::uint8_t>(format.bytes()))});
    StageTimes times;
    lane.find_spots({&blank, 1}, snapshot, times);
    const auto sums = lane.sum_shoeboxes({&blank, 1}, snapshot, {{PredictedReflection{.sweep = -1}}, {0, 0}});
    lane.fit_shoeboxes(sums, std::array{0}, {});
  }
  const Vec3 origin;
  for (const int bins : histogram_lengths)
    lane.lattice_search().find_peaks({&origin, 1}, {.bins = bins, .bins_per_unit = 1});
  const Mat3 axes = identity();
  lane.lattice_search().score_directions({&origin, 1}, 1);
  lane.lattice_search().find_twists({&origin, 1}, {&axes, 1}, {1, 1});
  lane.background_bins(0);
  lane.integrate(0, {.geometry = {.wavelength = 1}, .a_matrix = identity()});
}

}  // namespace

Gpus find_gpus() try {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    return {0, status == cudaErrorInsufficientDriver ? "there is no NVIDIA driver for CUDA 13"
                                                     : cudaGetErrorString(status)};
  }
  open_cufft();
  return {count, ""};
} catch (const std::runtime_error& error) {
  return {0, error.what()};
}

std::string gpu_name(int gpu_id) {
  cudaDeviceProp properties{};
  BRAGGD_CUDA(cudaGetDeviceProperties(&properties, gpu_id));
  return properties.name;
}

Worker make_worker(int gpu_id, int lanes, Seconds patience) {
  // A lane that waits for the GPU must not keep a core from the threads that feed it.
  BRAGGD_CUDA(cudaInitDevice(gpu_id, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid));
  Worker worker{.name = "gpu" + std::to_string(gpu_id), .batch_frames = 4, .make_scale_fitter = [=] {
                  return make_scale_fitter(gpu_id, patience);
                }};
  for (int i = 0; i < lanes; ++i) {
    worker.lanes.push_back(std::make_unique<GpuLane>(gpu_id, patience));
    warm_up(*worker.lanes.back());
  }
  return worker;
}

}  // namespace braggd::gpu
