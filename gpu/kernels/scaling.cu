// Evaluates the scaling model: with one thread per observation, then one thread per unique reflection, then
// one warp per frame. There are no atomic additions, so every run sums in the same order.
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

__global__ void scale_kernel(ScalingWork work) {
  if (thread_index() < work.observations) update_scale(work.view, thread_index());
}

__global__ void reweigh_kernel(ScalingWork work, ErrorModel errors) {
  if (thread_index() < work.reflections) reweigh_reflection(work.view, errors, thread_index());
}

__global__ void compare_kernel(ScalingWork work) {
  if (thread_index() < work.reflections) compare_with_merge(work.view, thread_index());
}

__global__ void frame_sums_kernel(ScalingWork work, FrameSums* sums) {
  if (warp_index() >= work.frames) return;
  const FrameSums frame = sum_frame<Warp>(work.view, warp_index());
  if (Warp::rank() == 0) sums[warp_index()] = frame;
}

}  // namespace

void launch_scaling(const ScalingWork& work, const ErrorModel* reweigh, FrameSums* sums,
                    const Stream& stream) {
  const auto blocks = [](int items, int items_per_block) {
    return std::max(divide_up(items, items_per_block), 1);
  };
  scale_kernel<<<blocks(work.observations, block_threads), block_threads, 0, stream.get()>>>(work);
  if (reweigh != nullptr)
    reweigh_kernel<<<blocks(work.reflections, block_threads), block_threads, 0, stream.get()>>>(work,
                                                                                                *reweigh);
  compare_kernel<<<blocks(work.reflections, block_threads), block_threads, 0, stream.get()>>>(work);
  frame_sums_kernel<<<blocks(work.frames, block_warps), block_threads, 0, stream.get()>>>(work, sums);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
