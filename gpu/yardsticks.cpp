#include "gpu/yardsticks.hpp"

#include "crystal/indexing/directions.hpp"
#include "crystal/numerics/quantile.hpp"
#include "gpu/direction_search.hpp"

namespace braggd::gpu {
namespace {

template <class Queue>
double median_seconds(const Stream& stream, Queue queue) {
  constexpr int repeats = 51;  // enough for a steady median, and odd so that the median is a measured time
  std::vector<double> seconds(repeats);
  const Event start, end;
  for (double& each : seconds) {
    queue();  // keeps the GPU busy, so that the time to launch is not counted
    start.record(stream);
    queue();
    end.record(stream);
    stream.wait();
    each = end.seconds_since(start);
  }
  return quantile(seconds, 0.5, std::identity{});
}

template <class Launch>
TimedPeaks time_search(const Stream& stream, Launch launch, std::span<const Vec3> vectors,
                       const HistogramLayout& layout) {
  GpuBuffer<Vec3> directions;
  const GpuBuffer<DirectionPeak> peaks(direction_count);
  stream.upload(search_directions(), directions);
  GpuColumns columns(stream);
  const DirectionSearch work{directions.data(), columns.upload(vectors), layout, peaks.data()};
  const double seconds = median_seconds(stream, [&] { launch(work); });
  return {seconds, stream.download(peaks.data(), direction_count)};
}

}  // namespace

GpuBandwidths measure_bandwidths(int gpu_id) {
  constexpr std::size_t upload_bytes = std::size_t{16} << 20;  // large enough to hide a copy's fixed cost
  constexpr std::size_t copy_bytes = std::size_t{256} << 20;   // larger than the GPU's L2 cache
  const Stream stream(gpu_id);
  const PinnedBuffer<std::uint8_t> pinned(upload_bytes);
  const GpuBuffer<std::uint8_t> from(copy_bytes), to(copy_bytes);
  return {
      upload_bytes / median_seconds(stream, [&] { stream.copy(pinned.data(), upload_bytes, from.data()); }),
      2 * copy_bytes / median_seconds(stream, [&] { stream.copy(from.data(), copy_bytes, to.data()); })};
}

std::size_t used_gpu_bytes(int gpu_id) {
  std::size_t free = 0, total = 0;
  BRAGGD_CUDA(cudaSetDevice(gpu_id));
  BRAGGD_CUDA(cudaMemGetInfo(&free, &total));
  return total - free;
}

TimedPeaks time_plain_search(int gpu_id, std::span<const Vec3> scattering_vectors,
                             const HistogramLayout& layout) {
  const Stream stream(gpu_id);
  const PlainDirectionSearch plain(stream, {&layout.bins, 1}, direction_count * layout.bins);
  return time_search(
      stream, [&](const DirectionSearch& work) { plain.launch(work); }, scattering_vectors, layout);
}

TimedPeaks time_fused_search(int gpu_id, std::span<const Vec3> scattering_vectors,
                             const HistogramLayout& layout) {
  const Stream stream(gpu_id);
  return time_search(
      stream, [&](const DirectionSearch& work) { launch_fused_search(work, stream); }, scattering_vectors,
      layout);
}

}  // namespace braggd::gpu
