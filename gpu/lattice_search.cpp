#include "gpu/lattice_search.hpp"

#include "crystal/indexing/directions.hpp"
#include "gpu/kernels/launch.hpp"

namespace braggd::gpu {
namespace {

/// Long histograms go through in several passes, so that a lane needs 32 MB for them whatever the cell.
int directions_a_pass(int bins) { return std::min(direction_count, (1 << 23) / bins); }

}  // namespace

CardLatticeSearch::CardLatticeSearch(const Stream& stream) : stream_(stream) {
  stream_.upload(search_directions(), directions_);
  for (const int bins : histogram_lengths) {
    rows_.reserve(static_cast<std::size_t>(directions_a_pass(bins)) * (bins + 2));
    fft_scratch_.reserve(
        plans_.try_emplace(bins, bins, directions_a_pass(bins), stream_).first->second.scratch_bytes());
  }
  stream_.clear(rows_.data(), rows_.size());
  for (const auto& [bins, plan] : plans_) {
    plan.use_scratch(fft_scratch_.data());
    plan.transform(rows_.data());
  }
  stream_.wait();
}

std::span<const DirectionPeak> CardLatticeSearch::find_peaks(std::span<const Vec3> scattering_vectors,
                                                             const HistogramLayout& layout) {
  stream_.select_card();
  const Vec3* vectors = stream_.upload(scattering_vectors, vectors_);
  const int count = directions_a_pass(layout.bins);
  for (int first = 0; first < direction_count; first += count) {
    const DirectionRows work{directions_.data() + first, count, rows_.data(), layout};
    launch_histograms(work, vectors, static_cast<int>(scattering_vectors.size()), stream_);
    plans_.at(layout.bins).transform(work.rows);
    launch_peaks(work, peaks_.data() + first, stream_);
  }
  stream_.copy(peaks_.data(), direction_count, host_peaks_.data());
  stream_.wait();
  return {host_peaks_.data(), direction_count};
}

std::span<const int> CardLatticeSearch::score_directions(std::span<const Vec3> scattering_vectors,
                                                         float length) {
  stream_.select_card();
  launch_direction_scores({stream_.upload(scattering_vectors, vectors_), scattering_vectors.size()},
                          directions_.data(), length, scores_.data(), stream_);
  stream_.wait();
  return {scores_.data(), direction_count};
}

std::span<const Twist> CardLatticeSearch::find_twists(std::span<const Vec3> scattering_vectors,
                                                      std::span<const Mat3> axes, int steps) {
  stream_.select_card();
  twists_.reserve(axes.size());
  launch_twists({stream_.upload(scattering_vectors, vectors_), scattering_vectors.size()},
                {stream_.upload(axes, axes_), axes.size()}, steps, twists_.data(), stream_);
  stream_.wait();
  return {twists_.data(), axes.size()};
}

}  // namespace braggd::gpu
