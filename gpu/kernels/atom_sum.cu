// Sums the simulator's structure factors, with one thread per reflection. Every thread reads every atom, so
// the atoms are staged in shared memory, a chunk at a time.
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"
#include "simulate/scattering.hpp"

namespace braggd::gpu {
namespace {

__global__ void atom_sum_kernel(const Atom* atoms, int atom_count, const LatticePoint* points,
                                int point_count, Amplitude* sums) {
  extern __shared__ Atom chunk[];
  const LatticePoint point = points[min(thread_index(), point_count - 1)];
  Amplitude sum;
  for (int first = 0; first < atom_count; first += block_threads) {
    const int count = min(block_threads, atom_count - first);
    if (static_cast<int>(threadIdx.x) < count) chunk[threadIdx.x] = atoms[first + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < count; ++i) add_atom(sum, chunk[i], point, thermal_falloff(chunk[i], point));
    __syncthreads();
  }
  if (thread_index() < point_count) sums[thread_index()] = sum;
}

}  // namespace

void launch_atom_sum(std::span<const Atom> atoms, std::span<const LatticePoint> points, Amplitude* sums,
                     const Stream& stream) {
  const int point_count = static_cast<int>(points.size());
  if (point_count == 0) return;
  atom_sum_kernel<<<divide_up(point_count, block_threads), block_threads, block_threads * sizeof(Atom),
                    stream.get()>>>(atoms.data(), static_cast<int>(atoms.size()), points.data(), point_count,
                                    sums);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
