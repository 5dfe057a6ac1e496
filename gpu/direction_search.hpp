// The two forms of the search with no cell. Both leave their peaks on the GPU.
#pragma once

#include <map>
#include <span>

#include "gpu/cufft.hpp"
#include "model/backend/lattice_search.hpp"

namespace braggd::gpu {

/// One kernel, for histograms of up to `most_fused_bins`.
class FusedDirectionSearch {
 public:
  explicit FusedDirectionSearch(const Stream& stream) : stream_(stream) {}

  void upload(std::span<const Vec3> scattering_vectors);
  void launch(const Vec3* directions, const HistogramLayout& layout, DirectionPeak* peaks) const;

 private:
  static constexpr std::size_t usual_floats = 3 << 12;

  const Stream& stream_;
  PinnedBuffer<float> staged_{usual_floats};
  GpuBuffer<float> columns_{usual_floats};
  int vectors_{};
};

/// Histograms in GPU memory, one batched cuFFT, and a kernel for the peaks.
class PlainDirectionSearch {
 public:
  /// Plans these lengths and runs each once, so that no frame pays for that. Directions go through in as many
  /// passes as keep the histograms within `most_bins`.
  PlainDirectionSearch(const Stream& stream, std::span<const int> lengths, int most_bins);

  void upload(std::span<const Vec3> scattering_vectors);
  void launch(const Vec3* directions, const HistogramLayout& layout, DirectionPeak* peaks) const;

 private:
  [[nodiscard]] int directions_a_pass(int bins) const { return std::min(direction_count, most_bins_ / bins); }

  const Stream& stream_;
  int most_bins_;
  std::map<int, FftPlan> plans_;
  GpuBuffer<Vec3> vectors_{4096};
  int vector_count_{};
  GpuBuffer<float> rows_;
  GpuBuffer<std::uint8_t> fft_scratch_{1};
};

}  // namespace braggd::gpu
