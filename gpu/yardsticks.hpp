// The GPU measurements that `braggd bench` makes outside the pipeline. This header needs no CUDA.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/backend/lattice_search.hpp"
#include "support/clock.hpp"

namespace braggd::gpu {

/// The GPU's measured bandwidths, in bytes per second.
struct GpuBandwidths {
  double bus{};     // for uploads from pinned host memory
  double memory{};  // for copies within GPU memory, counting the bytes read and the bytes written
};

GpuBandwidths measure_bandwidths(int gpu_id);

/// The GPU memory that all processes together are using.
std::size_t used_gpu_bytes(int gpu_id);

/// The share of a recent period in which any kernel ran on the GPU, as its driver samples it a few times a
/// second. Empty if the driver has no sample of the period.
std::optional<double> busy_share(int gpu_id, Clock::time_point from, Clock::time_point to);

struct TimedPeaks {
  double seconds{};  // on the GPU: the median of many runs
  std::vector<DirectionPeak> peaks;
};

/// Times the FFT search for lattice vectors in its plain form: one kernel makes the histograms, cuFFT
/// transforms them, and another kernel finds their peaks. The layout may have any even number of bins.
TimedPeaks time_plain_search(int gpu_id, std::span<const Vec3> scattering_vectors,
                             const HistogramLayout& layout);
/// Times the same search with those three stages fused into one kernel, which keeps the histograms in shared
/// memory. The number of bins must be one of `histogram_lengths`, and at most `most_fused_bins`.
TimedPeaks time_fused_search(int gpu_id, std::span<const Vec3> scattering_vectors,
                             const HistogramLayout& layout);

}  // namespace braggd::gpu
