// Predicts one frame's reflections, with one thread per row of the reciprocal lattice.
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

__global__ void predict_kernel(IntegrationPlan plan, PredictionRange range, ReflectionList predicted) {
  if (thread_index() >= range.rows()) return;
  predict_row(plan, range, thread_index(), [&](const Reflection& reflection) {
    if (const int place = atomicAdd(predicted.count, 1); place < predicted.capacity)
      predicted.reflections[place] = reflection;
  });
}

}  // namespace

void launch_predict(const IntegrationPlan& plan, const ReflectionList& predicted, const Stream& stream) {
  const PredictionRange range = prediction_range(plan);
  predict_kernel<<<divide_up(range.rows(), block_threads), block_threads, 0, stream.get()>>>(plan, range,
                                                                                             predicted);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
