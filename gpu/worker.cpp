#include "gpu/worker.hpp"

#include "codec/decode.hpp"
#include "crystal/spots/background_bins.hpp"
#include "gpu/lattice_search.hpp"
#include "gpu/spot_finder.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <fstream>
#include <future>
#include "crystal/integration/neighbours.hpp"
#include "gpu/nvtx.hpp"
#include "gpu/runtime/pci_address.hpp"
#include "gpu/shoeboxes.hpp"

namespace braggd::gpu {
namespace {

/// A lane is one of a worker's threads. Each has its own CUDA streams and buffers, so that one lane's uploads
/// overlap the kernels of the others.
class GpuLane final : public Lane {
 public:
  GpuLane(int gpu_id, Seconds timeout, std::shared_ptr<FrameStore> store)
      : stream_(gpu_id, timeout, Priority::images),
        indexing_stream_(gpu_id, timeout, Priority::indexing),
        spot_finder_(stream_, std::move(store)) {}

  std::vector<FoundSpots> find_spots(std::span<const Frame> batch, const Snapshot& snapshot,
                                     StageTimes& times) override {
    const StageRange range("decode and find spots");
    stream_.select_gpu();
    return spot_finder_.find(batch, snapshot, times);
  }

  LatticeSearch& lattice_search() override { return lattice_search_; }

  std::vector<Reflection> integrate(int image, const IntegrationPlan& plan) override {
    const StageRange range("predict and integrate");
    const ReflectionList list{predicted_.data(), static_cast<int>(predicted_.size()), count_.data(),
                              host_count_.data()};
    stream_.clear(list.count, 1);
    IntegrationPlan on_gpu = plan;
    if (const std::span<const Panel> panels = plan.geometry.panels; !panels.empty())
      on_gpu.geometry.panels = {stream_.upload(panels, panels_), panels.size()};
    launch_predict(on_gpu, list, stream_);
    launch_box_sums(spot_finder_.batch().view(image), on_gpu, list, integrated_.data(), stream_);
    stream_.wait();

    const int count = *host_count_.data();
    if (count > list.capacity) {  // the list overflowed: enlarge it and start again
      integrated_.reserve(count);
      predicted_.reserve(count);
      return integrate(image, plan);
    }
    return sorted_by_index({integrated_.data(), integrated_.data() + count});
  }

  PlanSums sum_shoeboxes(std::span<const Frame> frames, const Snapshot& snapshot,
                         const ShoeboxPlan& plan) override {
    const StageRange range("sum shoeboxes");
    return shoeboxes_.sum(frames, snapshot, plan, spot_finder_);
  }

  PlanSums sum_still_shoeboxes(int image, const ShoeboxPlan& plan) override {
    return shoeboxes_.sum_still(spot_finder_.batch().view(image), plan);
  }

  std::vector<Sample> background_bins(int image) override {
    const std::size_t count = bin_grid(spot_finder_.batch().format.size).pixels();
    bins_.reserve(count);
    host_bins_.reserve(count);
    launch_background_bins(spot_finder_.batch().view(image), bins_.data(), stream_);
    stream_.copy(bins_.data(), count, host_bins_.data());
    stream_.wait();
    return {host_bins_.data(), host_bins_.data() + count};
  }

  std::vector<std::uint8_t> pixels(int image) override {
    return stream_.download(spot_finder_.batch().pixels_of(image), spot_finder_.batch().format.bytes());
  }

 private:
  // Initial capacities for one image. They are generous, because growing a buffer stalls the GPU.
  static constexpr std::size_t usual_reflections = 1 << 15;
  // A bin of 4 x 4 pixels covers 64 bytes of a 32-bit image; using 60 allows for part bins at the edges.
  static constexpr std::size_t image_bytes_per_bin = 60;

  Stream stream_;  // declared first, because it selects the GPU on which the buffers are allocated
  // Indexing's kernels are small, and would otherwise queue behind every other lane's images.
  Stream indexing_stream_;
  SpotFinder spot_finder_;
  GpuLatticeSearch lattice_search_{indexing_stream_};
  GpuShoeboxes shoeboxes_{stream_};
  GpuBuffer<Panel> panels_{most_panels};
  GpuBuffer<Reflection> predicted_{usual_reflections};
  PinnedBuffer<Reflection> integrated_{usual_reflections};
  GpuBuffer<Sample> bins_{batch_image_bytes / image_bytes_per_bin};
  StagingBuffer<Sample> host_bins_{bins_.size()};
  GpuBuffer<int> count_{1};
  PinnedBuffer<int> host_count_{1};
};

/// Runs every stage on a small blank frame. CUDA loads a kernel at its first launch, which takes milliseconds
/// that the first real frame should not pay.
void warm_up(Lane& lane) {
  constexpr ImageSize size{64, 64};
  const Snapshot snapshot{
      .geometry = Geometry{.wavelength = 1, .detector = {size.width, size.height, 1, 1, {{0, 0, 1}}}},
      .radial_shells = {.count = 1, .width = 1},
      .mask = std::make_shared<PixelMask>(PixelMask{Bitmap::cleared(size), Bitmap::cleared(size)})};
  for (const int pixel_bytes : {1, 2, 4}) {
    const ImageFormat format{size, pixel_bytes};
    const Frame blank =
        to_bitshuffle_lz4({.format = format, .data = share(std::vector<std::uint8_t>(format.bytes()))});
    StageTimes times;
    lane.find_spots({&blank, 1}, snapshot, times);
    const ShoeboxPlan plan = with_neighbours({{.shape = {1, 0, 1}}}, still_radii());
    lane.sum_still_shoeboxes(0, plan);
    lane.sum_shoeboxes({&blank, 1}, snapshot, plan);
  }
  const Vec3 origin;
  for (const int bins : histogram_lengths)
    lane.lattice_search().find_bases({&origin, 1}, /*searched=*/1, {.bins = bins, .bins_per_unit = 1});
  lane.lattice_search().fit_mixture(std::vector<ReciprocalSpot>(GpuLatticeSearch::fewest_fitted_spots), {});
  const Mat3 axes = identity();
  lane.lattice_search().score_directions({&origin, 1}, 1);
  lane.lattice_search().find_twists({&origin, 1}, {&axes, 1}, {1, 1});
  lane.background_bins(0);
  lane.integrate(0, {.geometry = {.wavelength = 1}, .a_matrix = identity()});
}

std::size_t free_gpu_bytes(int gpu_id) {
  std::size_t free_bytes = 0, total_bytes = 0;
  BRAGGD_CUDA(cudaSetDevice(gpu_id));
  BRAGGD_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
  return free_bytes;
}

/// It holds some 650 16M frames, which is more than are usually between their analysis and their integration.
/// Frames that do not fit are uploaded again.
std::shared_ptr<FrameStore> make_frame_store(std::size_t free_bytes) {
  constexpr std::size_t most_bytes = std::size_t{3} << 30;
  constexpr std::size_t least_free_to_store_ratio = 8;
  return std::make_shared<FrameStore>(std::min(most_bytes, free_bytes / least_free_to_store_ratio));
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

Cores cores_beside(int gpu_id) {
  std::string list;
  std::ifstream("/sys/bus/pci/devices/" + boost::to_lower_copy(pci_address(gpu_id)) + "/local_cpulist") >>
      list;
  return parse_cores(list);
}

Worker make_worker(int gpu_id, int lanes, Seconds timeout, int spare_lanes) {
  // A lane that waits for the GPU yields its core, which the threads that receive frames may need.
  BRAGGD_CUDA(cudaInitDevice(gpu_id, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid));
  // Empirical: larger batches spread the cost of launching kernels, but delay their first frame's result.
  constexpr int batch_frames = 4;
  Worker worker{.name = "gpu" + std::to_string(gpu_id),
                .batch_frames = batch_frames,
                .make_scale_fitter = [=] { return make_scale_fitter(gpu_id, timeout); }};
  const std::size_t free_bytes = free_gpu_bytes(gpu_id);
  constexpr std::size_t ample_bytes_a_lane = std::size_t{1} << 30;  // about four times what a lane takes
  lanes = std::clamp(static_cast<int>(free_bytes / ample_bytes_a_lane), lanes, lanes + spare_lanes);
  const auto make_lane = [=, store = make_frame_store(free_bytes)] {
    auto lane = std::make_unique<GpuLane>(gpu_id, timeout, store);
    warm_up(*lane);
    return lane;
  };
  // New threads keep to this one's cores, so the lanes' pinned memory lies beside them.
  std::vector<std::future<std::unique_ptr<GpuLane>>> starting(lanes);
  for (auto& lane : starting) lane = std::async(std::launch::async, make_lane);
  for (auto& lane : starting) worker.lanes.push_back(lane.get());
  return worker;
}

}  // namespace braggd::gpu
