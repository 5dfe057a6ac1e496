// The search with a known cell. One kernel scores a cell axis along every direction, with one thread per
// direction. The other rotates ("twists") the cell about that axis, with one thread block per starting
// orientation. All threads read the same spot at the same time, which takes one broadcast.
#include "crystal/indexing/orientation_scores.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

/// The spots travel with the launch, as an argument. From pinned memory, each thread block would fetch them
/// across the bus.
struct OrientedSpots {
  explicit OrientedSpots(std::span<const Vec3> all) : count(static_cast<int>(all.size())) {
    for (int i = 0; i < count; ++i) vectors.at(i) = all[i];
  }

  int count;
  std::array<Vec3, most_oriented_spots> vectors;
};

__global__ void direction_kernel(const __grid_constant__ OrientedSpots spots, const Vec3* directions,
                                 float length, int* scores) {
  scores[thread_index()] = axis_score(spots.vectors, spots.count, directions[thread_index()] * length);
}

__global__ void twist_kernel(const __grid_constant__ OrientedSpots spots, const Mat3* starts,
                             TwistSteps steps, Twist* twists) {
  const auto& [count, vectors] = spots;
  extern __shared__ TwistingSpot twisting_spots[];
  __shared__ unsigned long long best;
  const int thread = static_cast<int>(threadIdx.x);
  if (thread == 0) best = 0;
  const Mat3 axes = starts[blockIdx.x];
  for (int i = thread; i < count; i += static_cast<int>(blockDim.x)) twisting_spots[i] = {axes, vectors[i]};
  __syncthreads();

  std::int64_t rank = 0;
  for (int step = thread; step < steps.count; step += static_cast<int>(blockDim.x)) {
    float sine = 0, cosine = 0;
    sincospif(static_cast<float>(step) * steps.step_rad * std::numbers::inv_pi_v<float>, &sine, &cosine);
    int score = 0;
#pragma unroll 4
    for (int i = 0; i < count; ++i) score += twisting_spots[i].score(cosine, sine);
    rank = max(rank, twist_rank(score, step));
  }
  rank = Warp::max(rank);
  if (Warp::rank() == 0) atomicMax(&best, static_cast<unsigned long long>(rank));
  __syncthreads();
  if (thread == 0) twists[blockIdx.x] = ranked_twist(static_cast<std::int64_t>(best), steps);
}

}  // namespace

void launch_direction_scores(std::span<const Vec3> scattering_vectors, const Vec3* directions, float length,
                             int* scores, const Stream& stream) {
  static_assert(direction_count % block_threads == 0);
  direction_kernel<<<direction_count / block_threads, block_threads, 0, stream.get()>>>(
      OrientedSpots(scattering_vectors), directions, length, scores);
  BRAGGD_CUDA(cudaGetLastError());
}

void launch_twists(std::span<const Vec3> scattering_vectors, std::span<const Mat3> axes, TwistSteps steps,
                   Twist* twists, const Stream& stream) {
  static_assert(most_oriented_spots * sizeof(TwistingSpot) < default_shared_bytes);
  if (axes.empty()) return;
  // One thread per step, up to this limit. Larger blocks would let fewer orientations run at once.
  constexpr int most_threads = 512;
  const int threads = std::min(divide_up(steps.count, Warp::size) * Warp::size, most_threads);
  twist_kernel<<<static_cast<int>(axes.size()), threads, scattering_vectors.size() * sizeof(TwistingSpot),
                 stream.get()>>>(OrientedSpots(scattering_vectors), axes.data(), steps, twists);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
