#include "gpu/lattice_search.hpp"

#include "crystal/indexing/directions.hpp"
#include "crystal/indexing/lattice_fit.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/nvtx.hpp"

namespace braggd::gpu {
namespace {

/// The histogram lengths that are too long for the fused kernel.
std::span<const int> unfused_lengths() {
  return {std::ranges::upper_bound(histogram_lengths, most_fused_bins), histogram_lengths.end()};
}

}  // namespace

GpuLatticeSearch::GpuLatticeSearch(const Stream& stream)
    : stream_(stream), plain_(stream, unfused_lengths(), most_histogram_bins) {
  stream_.upload(search_directions(), directions_);
  stream_.upload(row_triples(), triples_);
}

void GpuLatticeSearch::queue_search(ColumnsView vectors, const HistogramLayout& layout) {
  const DirectionSearch work{directions_.data(), vectors, layout, peaks_.data()};
  layout.bins <= most_fused_bins ? launch_fused_search(work, stream_) : plain_.launch(work);
}

std::span<const DirectionPeak> GpuLatticeSearch::find_peaks(std::span<const Vec3> scattering_vectors,
                                                            const HistogramLayout& layout) {
  const StageRange range("search directions");
  stream_.select_gpu();
  queue_search(columns_.upload(scattering_vectors), layout);
  stream_.copy(peaks_.data(), direction_count, host_peaks_.data());
  stream_.wait();
  return {host_peaks_.data(), direction_count};
}

Bases GpuLatticeSearch::find_bases(std::span<const Vec3> scattering_vectors, int searched,
                                   const HistogramLayout& layout) {
  const StageRange range("search directions and choose bases");
  stream_.select_gpu();
  const ColumnsView all = columns_.upload(scattering_vectors);
  on_planes_.reserve(on_planes_words(all.size));
  queue_search({all.x, all.y, all.z, searched}, layout);
  launch_basis_choice(all, {directions_.data(), peaks_.data(), searched, layout.covariance},
                      {triples_.data(), merits_.data(), on_planes_.data()}, bases_.data(), stream_);
  stream_.wait();
  return *bases_.data();
}

std::span<const int> GpuLatticeSearch::score_directions(std::span<const Vec3> scattering_vectors,
                                                        float length) {
  const StageRange range("place an axis");
  stream_.select_gpu();
  launch_direction_scores(scattering_vectors, directions_.data(), length, scores_.data(), stream_);
  stream_.wait();
  return {scores_.data(), direction_count};
}

std::span<const Twist> GpuLatticeSearch::find_twists(std::span<const Vec3> scattering_vectors,
                                                     std::span<const Mat3> axes, TwistSteps steps) {
  const StageRange range("turn the cell");
  stream_.select_gpu();
  twists_.reserve(axes.size());
  axes_.reserve(axes.size());
  std::ranges::copy(axes, axes_.data());
  launch_twists(scattering_vectors, {axes_.data(), axes.size()}, steps, twists_.data(), stream_);
  stream_.wait();
  return {twists_.data(), axes.size()};
}

MixtureFit GpuLatticeSearch::fit_mixture(std::span<const ReciprocalSpot> spots,
                                         const MixtureProblem& problem) {
  if (spots.size() < fewest_fitted_spots) return fit_mixture_on_cpu(spots, problem);
  const StageRange range("refine a lattice");
  stream_.select_gpu();
  const int count = static_cast<int>(spots.size());
  spots_.reserve(count);
  matches_.reserve(count);
  host_spots_.reserve(count);
  host_matches_.reserve(count);
  pack_spots(spots, host_spots_.data());
  launch_mixture_fit(
      {{count, host_spots_.data(), host_matches_.data()}, spots_.data(), matches_.data(), solution_.data()},
      problem, stream_);
  stream_.wait();
  return {*solution_.data(), unpack_matches(host_matches_.data(), count)};
}

}  // namespace braggd::gpu
