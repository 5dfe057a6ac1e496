#include "gpu/direction_search.hpp"

namespace braggd::gpu {

ColumnsView GpuColumns::upload(std::span<const Vec3> scattering_vectors) {
  const std::size_t count = scattering_vectors.size();
  staged_.reserve(3 * count);
  for (std::size_t i = 0; i < count; ++i) {
    staged_.data()[i] = scattering_vectors[i].x;
    staged_.data()[count + i] = scattering_vectors[i].y;
    staged_.data()[2 * count + i] = scattering_vectors[i].z;
  }
  const auto* x = stream_.upload<float>({staged_.data(), 3 * count}, columns_);
  return {x, x + count, x + 2 * count, static_cast<int>(count)};
}

PlainDirectionSearch::PlainDirectionSearch(const Stream& stream, std::span<const int> lengths, int most_bins)
    : stream_(stream), most_bins_(most_bins) {
  for (const int bins : lengths) {
    // The transform is in place, and its bins / 2 + 1 complex numbers take two more floats than its input.
    rows_.reserve(static_cast<std::size_t>(directions_per_pass(bins)) * (bins + 2));
    fft_scratch_.reserve(
        plans_.try_emplace(bins, bins, directions_per_pass(bins), stream_).first->second.scratch_bytes());
  }
  stream_.clear(rows_.data(), rows_.size());
  for (const auto& [bins, plan] : plans_) {
    plan.use_scratch(fft_scratch_.data());
    plan.transform(rows_.data());
  }
  stream_.wait();
}

void PlainDirectionSearch::launch(const DirectionSearch& work) const {
  const int count = directions_per_pass(work.layout.bins);
  for (int first = 0; first < direction_count; first += count) {
    const DirectionRows rows{work.directions + first, count, rows_.data(), work.layout};
    launch_histograms(rows, work.vectors, stream_);
    plans_.at(work.layout.bins).transform(rows.rows);
    launch_peaks(rows, work.peaks + first, stream_);
  }
}

}  // namespace braggd::gpu
