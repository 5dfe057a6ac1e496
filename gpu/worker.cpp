#include "gpu/worker.hpp"

#include "codec/decode.hpp"
#include "crystal/spots/background_bins.hpp"
#include "gpu/lattice_search.hpp"
#include "gpu/spot_finder.hpp"

#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <fstream>
#include "crystal/integration/neighbours.hpp"
#include "gpu/nvtx.hpp"
#include "gpu/shoeboxes.hpp"

namespace braggd::gpu {
namespace {

/// A lane is one of a worker's threads. Each has its own CUDA stream and buffers, so that one lane's uploads
/// overlap the kernels of the others.
class GpuLane final : public Lane {
 public:
  GpuLane(int gpu_id, Seconds timeout) : stream_(gpu_id, timeout) {}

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
    IntegrationPlan on_gpu = plan;
    if (const std::span<const Panel> panels = plan.geometry.panels; !panels.empty())
      on_gpu.geometry.panels = {stream_.upload(panels, panels_), panels.size()};
    launch_predict(on_gpu, list, stream_);
    launch_box_sums(spot_finder_.batch().view(image), on_gpu, list, integrated_.data(), stream_);
    stream_.copy(list.count, 1, host_count_.data());
    stream_.wait();

    const int count = *host_count_.data();
    if (count > list.capacity) {  // the list overflowed: enlarge it and start again
      integrated_.reserve(count);
      predicted_.reserve(count);
      return integrate(image, plan);
    }
    std::vector<Reflection> reflections(integrated_.data(), integrated_.data() + count);
    sort_by_index(reflections);
    return reflections;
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
    launch_background_bins(spot_finder_.batch().view(image), bins_.data(), stream_);
    stream_.wait();
    return {bins_.data(), bins_.data() + count};
  }

  std::vector<RadialSum> radial_sums(int image, const GeometryView& geometry, RadialShells shells) override {
    const std::vector<RadialPanel> panels = radial_panels(geometry, shells);
    stream_.clear(radial_sums_.data(), shells.count);
    launch_radial_sums(spot_finder_.batch().view(image), panels,
                       stream_.upload<RadialPanel>(panels, radial_panels_), radial_sums_.data(), stream_);
    stream_.copy(radial_sums_.data(), shells.count, host_radial_sums_.data());
    stream_.wait();
    return {host_radial_sums_.data(), host_radial_sums_.data() + shells.count};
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
  SpotFinder spot_finder_{stream_};
  GpuLatticeSearch lattice_search_{stream_};
  GpuShoeboxes shoeboxes_{stream_};
  GpuBuffer<Panel> panels_{most_panels};
  GpuBuffer<Reflection> predicted_{usual_reflections};
  PinnedBuffer<Reflection> integrated_{usual_reflections};
  PinnedBuffer<Sample> bins_{batch_image_bytes / image_bytes_per_bin};
  GpuBuffer<RadialPanel> radial_panels_{most_panels};
  GpuBuffer<RadialSum> radial_sums_{most_radial_shells};
  PinnedBuffer<RadialSum> host_radial_sums_{most_radial_shells};
  GpuBuffer<int> count_{1};
  PinnedBuffer<int> host_count_{1};
};

/// Runs every stage on a small blank frame. CUDA loads a kernel at its first launch, which takes milliseconds
/// that the first real frame should not pay.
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
    const ShoeboxPlan plan = with_neighbours({{.shape = {1, 0, 1}}}, still_radii());
    lane.sum_still_shoeboxes(0, plan);
    lane.sum_shoeboxes({&blank, 1}, snapshot, plan);
  }
  const Vec3 origin;
  for (const int bins : histogram_lengths)
    lane.lattice_search().find_peaks({&origin, 1}, {.bins = bins, .bins_per_unit = 1});
  const Mat3 axes = identity();
  lane.lattice_search().score_directions({&origin, 1}, 1);
  lane.lattice_search().find_twists({&origin, 1}, {&axes, 1}, {1, 1});
  lane.background_bins(0);
  lane.radial_sums(0, {.wavelength = 1, .detector = {size.width, size.height, 1, 1, {{0, 0, 1}}}},
                   {.count = 1, .width = 1});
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

Cores cores_beside(int gpu_id) {
  std::array<char, sizeof "00000000:00:00.0"> address{};
  if (cudaDeviceGetPCIBusId(address.data(), address.size(), gpu_id) != cudaSuccess) {
    cudaGetLastError();  // clears the error, which would otherwise be blamed on the next launch
    return {};
  }
  std::string list;
  std::ifstream("/sys/bus/pci/devices/" + boost::to_lower_copy(std::string(address.data())) +
                "/local_cpulist") >>
      list;
  return parse_cores(list);
}

Worker make_worker(int gpu_id, int lanes, Seconds timeout) {
  // A lane that waits for the GPU yields its core, which the threads that receive frames may need.
  BRAGGD_CUDA(cudaInitDevice(gpu_id, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid));
  // Empirical: larger batches spread the cost of launching kernels, but delay their first frame's result.
  constexpr int batch_frames = 4;
  Worker worker{.name = "gpu" + std::to_string(gpu_id),
                .batch_frames = batch_frames,
                .make_scale_fitter = [=] { return make_scale_fitter(gpu_id, timeout); }};
  for (int i = 0; i < lanes; ++i) {
    worker.lanes.push_back(std::make_unique<GpuLane>(gpu_id, timeout));
    warm_up(*worker.lanes.back());
  }
  return worker;
}

}  // namespace braggd::gpu
