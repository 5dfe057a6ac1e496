// Histograms the projections of the scattering vectors, with one thread block per direction. Bins are counted
// as integers, whose atomic addition is one instruction, and then converted exactly to floats for the FFT.
#include "crystal/indexing/directions.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

/// A histogram that does not fit in shared memory is counted in its output row instead.
template <bool InShared>
__global__ void histogram_kernel(DirectionRows work, ColumnsView vectors) {
  extern __shared__ int shared_bins[];
  const int length = work.layout.bins;
  const int thread = static_cast<int>(threadIdx.x);
  float* row = work.row(static_cast<int>(blockIdx.x));
  int* bins = InShared ? shared_bins : reinterpret_cast<int*>(row);
  const Vec3 scaled_direction = work.directions[blockIdx.x] * work.layout.bins_per_unit;

  for (int i = thread; i < length; i += block_threads) bins[i] = 0;
  __syncthreads();
  for (int i = thread; i < vectors.size; i += block_threads)
    atomicAdd(&bins[histogram_bin(scaled_direction, vectors[i], length)], 1);
  __syncthreads();
  for (int i = thread; i < length; i += block_threads) row[i] = static_cast<float>(bins[i]);
}

}  // namespace

void launch_histograms(const DirectionRows& work, ColumnsView vectors, const Stream& stream) {
  if (const int bytes = work.layout.bins * static_cast<int>(sizeof(int)); bytes <= default_shared_bytes) {
    histogram_kernel</*InShared=*/true><<<work.count, block_threads, bytes, stream.get()>>>(work, vectors);
  } else {
    histogram_kernel</*InShared=*/false><<<work.count, block_threads, 0, stream.get()>>>(work, vectors);
  }
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
