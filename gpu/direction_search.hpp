// The FFT search for lattice vectors when no cell is given (Steller, Bolotovsky and Rossmann 1997), for
// histograms that are too long for the fused kernel.
#pragma once

#include <map>
#include <span>

#include "gpu/cufft.hpp"
#include "gpu/kernels/launch.hpp"

namespace braggd::gpu {

/// Scattering vectors in GPU memory, by component.
class GpuColumns {
 public:
  explicit GpuColumns(const Stream& stream) : stream_(stream) {}

  /// Queues the upload. The result is valid until the next call.
  ColumnsView upload(std::span<const Vec3> scattering_vectors);

 private:
  static constexpr std::size_t usual_floats = 3 << 14;  // the buffers grow if needed

  const Stream& stream_;
  PinnedBuffer<float> staged_{usual_floats};
  GpuBuffer<float> columns_{usual_floats};  // every vector's x, then every y, then every z
};

/// Makes histograms of any length in GPU memory, transforms them with cuFFT, and finds their peaks with a
/// further kernel.
class PlainDirectionSearch {
 public:
  /// Plans an FFT for each histogram length and runs it once, so that no frame is delayed by the set-up.
  /// `most_bins` limits the total bins held at once; the directions are split into passes to keep within it.
  PlainDirectionSearch(const Stream& stream, std::span<const int> lengths, int most_bins);

  /// Leaves the peaks in GPU memory.
  void launch(const DirectionSearch& work) const;

 private:
  [[nodiscard]] int directions_per_pass(int bins) const {
    return std::min(direction_count, most_bins_ / bins);
  }

  const Stream& stream_;
  int most_bins_;
  std::map<int, FftPlan> plans_;
  GpuBuffer<float> rows_;
  GpuBuffer<std::uint8_t> fft_scratch_{1};
};

}  // namespace braggd::gpu
