// One warp a spot.
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

__global__ void centroid_kernel(Batch batch, SpotLists lists) {
  const int image = static_cast<int>(blockIdx.y);
  ImageCounters& counters = batch.counters[image];
  if (counters.nodes > lists.node_room) return;
  for (int node = warp_index(); node < counters.nodes; node += warp_count()) {
    const Component component = lists.nodes[image * lists.node_room + node].component;
    if (!is_worth_measuring(batch.view(image), component))
      continue;  // as with every node that is not a root: it has no pixels
    const Spot spot = measure_spot<Warp>(batch.view(image), component);
    if (Warp::rank() != 0) continue;
    if (const int place = atomicAdd(&counters.spots, 1); place < lists.spot_room)
      lists.spots[image * lists.spot_room + place] = spot;
  }
}

}  // namespace

void launch_centroids(const Batch& batch, const SpotLists& lists, const Stream& stream) {
  const int blocks = 4 * stream.shape().multiprocessors;
  centroid_kernel<<<dim3(blocks, batch.images), block_threads, 0, stream.get()>>>(batch, lists);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
