#include "gpu/lattice_search.hpp"

#include "crystal/indexing/directions.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/nvtx.hpp"

namespace braggd::gpu {
namespace {

template <class T>
std::span<const T> pinned_copy(std::span<const T> values, PinnedBuffer<T>& buffer) {
  buffer.reserve(values.size());
  std::ranges::copy(values, buffer.data());
  return {buffer.data(), values.size()};
}

/// The histogram lengths that are too long for the fused kernel.
std::span<const int> unfused_lengths() {
  return {std::ranges::upper_bound(histogram_lengths, most_fused_bins), histogram_lengths.end()};
}

}  // namespace

GpuLatticeSearch::GpuLatticeSearch(const Stream& stream)
    : stream_(stream), plain_(stream, unfused_lengths(), most_histogram_bins) {
  stream_.upload(search_directions(), directions_);
}

std::span<const DirectionPeak> GpuLatticeSearch::find_peaks(std::span<const Vec3> scattering_vectors,
                                                            const HistogramLayout& layout) {
  const StageRange range("search directions");
  stream_.select_gpu();
  const auto queue = [&](auto& search) {
    search.upload(scattering_vectors);
    search.launch(directions_.data(), layout, peaks_.data());
  };
  layout.bins <= most_fused_bins ? queue(fused_) : queue(plain_);
  stream_.copy(peaks_.data(), direction_count, host_peaks_.data());
  stream_.wait();
  return {host_peaks_.data(), direction_count};
}

std::span<const int> GpuLatticeSearch::score_directions(std::span<const Vec3> scattering_vectors,
                                                        float length) {
  const StageRange range("place an axis");
  stream_.select_gpu();
  launch_direction_scores(pinned_copy(scattering_vectors, vectors_), directions_.data(), length,
                          scores_.data(), stream_);
  stream_.wait();
  return {scores_.data(), direction_count};
}

std::span<const Twist> GpuLatticeSearch::find_twists(std::span<const Vec3> scattering_vectors,
                                                     std::span<const Mat3> axes, TwistSteps steps) {
  const StageRange range("turn the cell");
  stream_.select_gpu();
  twists_.reserve(axes.size());
  launch_twists(pinned_copy(scattering_vectors, vectors_), pinned_copy(axes, axes_), steps, twists_.data(),
                stream_);
  stream_.wait();
  return {twists_.data(), axes.size()};
}

}  // namespace braggd::gpu
