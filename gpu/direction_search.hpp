// Two implementations of the FFT search for lattice vectors when no cell is given (Steller, Bolotovsky and
// Rossmann 1997). Both leave their peaks in GPU memory.
#pragma once

#include <map>
#include <span>

#include "gpu/cufft.hpp"
#include "model/backend/lattice_search.hpp"

namespace braggd::gpu {

/// Makes the histograms, transforms them and finds their peaks in one kernel. It handles histograms of up to
/// `most_fused_bins` bins.
class FusedDirectionSearch {
 public:
  explicit FusedDirectionSearch(const Stream& stream) : stream_(stream) {}

  void upload(std::span<const Vec3> scattering_vectors);
  void launch(const Vec3* directions, const HistogramLayout& layout, DirectionPeak* peaks) const;

 private:
  static constexpr std::size_t usual_floats = 3 << 12;  // 4096 scattering vectors; the buffers grow if needed

  const Stream& stream_;
  PinnedBuffer<float> staged_{usual_floats};
  GpuBuffer<float> columns_{usual_floats};  // every vector's x, then every y, then every z
  int vector_count_{};
};

/// Makes histograms of any length in GPU memory, transforms them with cuFFT, and finds their peaks with a
/// further kernel.
class PlainDirectionSearch {
 public:
  /// Plans an FFT for each histogram length and runs it once, so that no frame is delayed by the set-up.
  /// `most_bins` limits the total bins held at once; the directions are split into passes to keep within it.
  PlainDirectionSearch(const Stream& stream, std::span<const int> lengths, int most_bins);

  void upload(std::span<const Vec3> scattering_vectors);
  void launch(const Vec3* directions, const HistogramLayout& layout, DirectionPeak* peaks) const;

 private:
  [[nodiscard]] int directions_per_pass(int bins) const {
    return std::min(direction_count, most_bins_ / bins);
  }

  static constexpr std::size_t usual_vectors = 4096;  // the buffer grows if needed

  const Stream& stream_;
  int most_bins_;
  std::map<int, FftPlan> plans_;
  GpuBuffer<Vec3> vectors_{usual_vectors};
  int vector_count_{};
  GpuBuffer<float> rows_;
  GpuBuffer<std::uint8_t> fft_scratch_{1};
};

}  // namespace braggd::gpu
