// Sums an image's background in shells of 1/d, with one thread per strip of pixels. A thread block adds up
// its strips in shared memory, where integer additions are single instructions.
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

/// A block then adds 2^14 values of 16 bits, which fit a signed 32-bit sum.
constexpr int radial_strips_per_block = 2048;
constexpr int radial_threads = 512;  // so that even a small image keeps every multiprocessor busy

__global__ void radial_sums_kernel(Batch batch, const RadialPanel* panels, RadialSum* totals) {
  extern __shared__ int radial_block_sums[];
  if (batch.counters[blockIdx.z].corrupt != 0) return;
  const ImageView image = batch.view(static_cast<int>(blockIdx.z));
  const RadialPanel panel = panels[blockIdx.z * gridDim.y + blockIdx.y];
  const int shells = panel.shells.count;
  totals += blockIdx.z * shells;
  const int rank = static_cast<int>(threadIdx.x);
  const int first = static_cast<int>(blockIdx.x) * radial_strips_per_block;
  const int end = std::min(first + radial_strips_per_block, panel.strips_per_row() * panel.box.height());
  int* const counts = radial_block_sums;
  int* const weights = radial_block_sums + shells;
  for (int i = rank; i < 2 * shells; i += radial_threads) radial_block_sums[i] = 0;
  __syncthreads();
  for (int strip = first + rank; strip < end; strip += radial_threads)
    sum_strip(image, panel, strip, [=](int shell, int run_counts, int weight) {
      atomicAdd(&counts[shell], run_counts);
      atomicAdd(&weights[shell], weight);
    });
  __syncthreads();
  for (int shell = rank; shell < shells; shell += radial_threads) {
    if (counts[shell] != 0) atomic_add(totals[shell].counts, counts[shell]);
    if (weights[shell] != 0) atomic_add(totals[shell].weight, weights[shell]);
  }
}

}  // namespace

void launch_radial_sums(const Batch& batch, std::span<const RadialPanel> panels, const RadialPanel* on_gpu,
                        RadialSum* totals, const Stream& stream) {
  static_assert(2 * most_radial_shells * sizeof(int) <= default_shared_bytes);
  int most_strips = 0;
  for (const RadialPanel& panel : panels)
    most_strips = std::max(most_strips, panel.strips_per_row() * panel.box.height());
  const dim3 blocks(divide_up(most_strips, radial_strips_per_block), static_cast<unsigned>(panels.size()),
                    batch.images);
  const std::size_t shared_bytes = 2 * sizeof(int) * panels.front().shells.count;
  radial_sums_kernel<<<blocks, radial_threads, shared_bytes, stream.get()>>>(batch, on_gpu, totals);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
