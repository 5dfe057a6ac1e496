// Sums an image's background in small square bins, with one thread per bin.
#include "crystal/spots/background_bins.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

__global__ void background_kernel(ImageView image, int count, Sample* bins) {
  if (thread_index() < count) bins[thread_index()] = background_in_bin(image, thread_index());
}

}  // namespace

void launch_background_bins(const ImageView& image, Sample* bins, const Stream& stream) {
  const auto count = static_cast<int>(bin_grid(image.format.size).pixels());
  background_kernel<<<divide_up(count, block_threads), block_threads, 0, stream.get()>>>(image, count, bins);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
