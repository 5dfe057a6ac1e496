// Measures the centroid and intensity of each connected component, with one warp per spot.
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

__global__ void centroid_kernel(Batch batch, SpotLists lists) {
  const int image = static_cast<int>(blockIdx.y);
  ImageCounters& counters = batch.counters[image];
  if (counters.nodes > lists.node_capacity) return;
  for (int node = warp_index(); node < counters.nodes; node += warp_count()) {
    const Component component = lists.nodes[image * lists.node_capacity + node].component;
    // This also skips the nodes that are not roots, because their components have no pixels.
    if (!is_worth_measuring(batch.view(image), component, batch.thresholds)) continue;
    const Spot spot = measure_on_panel<Warp>(batch.view(image), batch.panels, component, batch.thresholds);
    if (Warp::rank() != 0) continue;
    if (const int place = atomicAdd(&counters.spots, 1); place < lists.spot_capacity)
      lists.spots[image * lists.spot_capacity + place] = spot;
  }
}

}  // namespace

void launch_centroids(const Batch& batch, const SpotLists& lists, const Stream& stream) {
  // Only the GPU knows the number of nodes, so a fixed number of warps loops over them.
  constexpr int blocks_per_multiprocessor = 4;  // empirical: enough warps to hide the latency of memory
  const int blocks = blocks_per_multiprocessor * stream.limits().multiprocessors;
  centroid_kernel<<<dim3(blocks, batch.images), block_threads, 0, stream.get()>>>(batch, lists);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
