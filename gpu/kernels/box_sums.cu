// Summation integration of one frame's predicted reflections, with one warp per reflection.
#include "crystal/integration/box_sum.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

__global__ void box_sum_kernel(ImageView image, IntegrationPlan plan, ReflectionList predicted,
                               Reflection* integrated) {
  if (thread_index() == 0) *predicted.host_count = *predicted.count;
  const int count = min(*predicted.count, predicted.capacity);
  for (int i = warp_index(); i < count; i += warp_count()) {
    const Reflection reflection = box_sum<Warp>(image, plan, predicted.reflections[i]);
    if (Warp::rank() == 0) integrated[i] = reflection;
  }
}

}  // namespace

void launch_box_sums(const ImageView& image, const IntegrationPlan& plan, const ReflectionList& predicted,
                     Reflection* integrated, const Stream& stream) {
  // Only the GPU knows the number of reflections, so a fixed number of warps loops over them.
  constexpr int blocks_per_multiprocessor = 4;  // empirical: enough warps to hide the latency of memory
  const int blocks = blocks_per_multiprocessor * stream.limits().multiprocessors;
  box_sum_kernel<<<blocks, block_threads, 0, stream.get()>>>(image, plan, predicted, integrated);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
