#include "gpu/yardsticks.hpp"

#include "crystal/indexing/directions.hpp"
#include "crystal/numerics/quantile.hpp"
#include "gpu/direction_search.hpp"

namespace braggd::gpu {
namespace {

template <class Queue>
double median_seconds(const Stream& stream, Queue queue) {
  std::vector<double> seconds(51);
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

template <class Search>
TimedPeaks time_search(const Stream& stream, Search search, std::span<const Vec3> vectors,
                       const HistogramLayout& layout) {
  GpuBuffer<Vec3> directions;
  const GpuBuffer<DirectionPeak> peaks(direction_count);
  stream.upload(search_directions(), directions);
  search.upload(vectors);
  const double seconds =
      median_seconds(stream, [&] { search.launch(directions.data(), layout, peaks.data()); });
  return {seconds, stream.download(peaks.data(), direction_count)};
}

}  // namespace

GpuCeilings measure_ceilings(int gpu_id) {
  constexpr std::size_t over_the_bus = std::size_t{16} << 20;
  constexpr std::size_t beyond_the_cache = std::size_t{256} << 20;
  const Stream stream(gpu_id);
  const PinnedBuffer<std::uint8_t> pinned(over_the_bus);
  const GpuBuffer<std::uint8_t> from(beyond_the_cache), to(beyond_the_cache);
  return {
      over_the_bus / median_seconds(stream, [&] { stream.copy(pinned.data(), over_the_bus, from.data()); }),
      2 * beyond_the_cache /
          median_seconds(stream, [&] { stream.copy(from.data(), beyond_the_cache, to.data()); })};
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
  return time_search(stream, PlainDirectionSearch(stream, {&layout.bins, 1}, direction_count * layout.bins),
                     scattering_vectors, layout);
}

TimedPeaks time_fused_search(int gpu_id, std::span<const Vec3> scattering_vectors,
                             const HistogramLayout& layout) {
  const Stream stream(gpu_id);
  return time_search(stream, FusedDirectionSearch(stream), scattering_vectors, layout);
}

}  // namespace braggd::gpu
