// Finds the peak in each direction's Fourier spectrum, with one warp per spectrum.
#include "crystal/indexing/directions.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

__global__ void peak_kernel(DirectionRows work, DirectionPeak* peaks) {
  const int direction = warp_index();
  if (direction >= work.count) return;
  const auto* spectrum = reinterpret_cast<const float2*>(work.row(direction));
  const auto power = [spectrum](int frequency) {
    return square(spectrum[frequency].x) + square(spectrum[frequency].y);
  };
  const DirectionPeak peak = find_peak<Warp>(power, work.directions[direction], work.layout);
  if (Warp::rank() == 0) peaks[direction] = peak;
}

}  // namespace

void launch_peaks(const DirectionRows& work, DirectionPeak* peaks, const Stream& stream) {
  peak_kernel<<<divide_up(work.count, block_warps), block_threads, 0, stream.get()>>>(work, peaks);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
