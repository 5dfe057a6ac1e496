// The search with a known cell: one thread a direction, then one warp for the turns about each.
// All threads read the same spot at the same time, which the cache broadcasts.
#include "crystal/indexing/orientation_scores.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

__global__ void direction_kernel(const Vec3* __restrict__ vectors, int count, const Vec3* directions,
                                 float length, int* scores) {
  scores[thread_index()] = axis_score(vectors, count, directions[thread_index()] * length);
}

__global__ void twist_kernel(const Vec3* __restrict__ vectors, int count, const Mat3* axes, int starts,
                             int steps, Twist* twists) {
  if (warp_index() >= starts) return;
  const Twist twist = best_twist<Warp>(vectors, count, axes[warp_index()], steps);
  if (Warp::rank() == 0) twists[warp_index()] = twist;
}

}  // namespace

void launch_direction_scores(std::span<const Vec3> scattering_vectors, const Vec3* directions, float length,
                             int* scores, const Stream& stream) {
  static_assert(direction_count % block_threads == 0);
  direction_kernel<<<direction_count / block_threads, block_threads, 0, stream.get()>>>(
      scattering_vectors.data(), static_cast<int>(scattering_vectors.size()), directions, length, scores);
  BRAGGD_CUDA(cudaGetLastError());
}

void launch_twists(std::span<const Vec3> scattering_vectors, std::span<const Mat3> axes, int steps,
                   Twist* twists, const Stream& stream) {
  const auto starts = static_cast<int>(axes.size());
  if (starts == 0) return;
  twist_kernel<<<divide_up(starts, block_warps), block_threads, 0, stream.get()>>>(
      scattering_vectors.data(), static_cast<int>(scattering_vectors.size()), axes.data(), starts, steps,
      twists);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
