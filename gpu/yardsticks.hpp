// What `braggd bench` measures on a GPU, apart from the pipeline. This header needs no CUDA.
#pragma once

#include <span>
#include <vector>

#include "model/backend/lattice_search.hpp"

namespace braggd::gpu {

/// In bytes a second.
struct GpuCeilings {
  double bus{};     // from pinned memory
  double memory{};  // read plus written
};

GpuCeilings measure_ceilings(int gpu_id);

/// All that is in use there, by any process.
std::size_t used_gpu_bytes(int gpu_id);

struct TimedPeaks {
  double seconds{};  // on the GPU: the median of many runs
  std::vector<DirectionPeak> peaks;
};

/// The layout may have any even number of bins.
TimedPeaks time_plain_search(int gpu_id, std::span<const Vec3> scattering_vectors,
                             const HistogramLayout& layout);
TimedPeaks time_fused_search(int gpu_id, std::span<const Vec3> scattering_vectors,
                             const HistogramLayout& layout);

}  // namespace braggd::gpu
