// Finds connected components by union-find. Only the spot pixels get nodes, as they are about a thousandth of
// the image. The nodes' numbering depends on timing, but the components' bounding boxes and pixel counts do
// not.
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

__device__ Node* image_nodes(const SpotLists& lists) {
  return lists.nodes + blockIdx.y * lists.node_capacity;
}

/// The number of nodes in this block's image, or 0 if their list overflowed. The host then enlarges the list
/// and runs the batch again.
__device__ int node_count(const Batch& batch, const SpotLists& lists) {
  const int count = batch.counters[blockIdx.y].nodes;
  return count <= lists.node_capacity ? count : 0;
}

/// Decides which pixels belong to spots, and gives each of them a node. One thread handles each bitmap word.
__global__ void collect_kernel(Batch batch, SpotLists lists) {
  const int image = static_cast<int>(blockIdx.y);
  const int word = thread_index();
  ImageCounters& counters = batch.counters[image];
  if (word >= word_count(batch.format.size) || counters.corrupt != 0) return;
  const ThresholdedImage thresholded = batch.thresholded(image);
  if (shows_new_pixels(thresholded, word)) counters.has_new_working_pixels = 1;
  std::uint32_t bits = batch.in_spot[batch.first_word(image) + word] = spot_pixels(thresholded, word);
  if (bits == 0) return;

  if (const int saturated = __popc(bits & thresholded.invalid.words[word]))
    atomic_add(counters.totals.saturated_pixels, saturated);
  const int row_words = words_per_row(batch.format.size);
  int node = lists.first_node[batch.first_word(image) + word] = atomicAdd(&counters.nodes, __popc(bits));
  for (; bits != 0 && node < lists.node_capacity; bits &= bits - 1, ++node) {
    const int x = word % row_words * word_bits + __ffs(static_cast<int>(bits)) - 1;
    const int y = word / row_words;
    image_nodes(lists)[node] = {node, x, y, {{x, y, x, y}, 0}};
  }
}

__device__ int root_of(const volatile Node* nodes, int node) {
  for (int parent = nodes[node].parent; parent != node; parent = nodes[node].parent) node = parent;
  return node;
}

/// Joins two trees, by making the lower-numbered root the parent of the higher. If another thread has
/// meanwhile given the higher root a parent, the loop goes on to join that parent's tree.
__device__ void unite(Node* nodes, int first, int second) {
  while (true) {
    first = root_of(nodes, first);
    second = root_of(nodes, second);
    if (first == second) return;
    const int higher = max(first, second);
    second = min(first, second);
    first = atomicMin(&nodes[higher].parent, second);
    if (first == higher) return;
  }
}

/// Joins each spot pixel to its left and upper neighbours, if they are spot pixels too.
__global__ void link_kernel(Batch batch, SpotLists lists) {
  const int image = static_cast<int>(blockIdx.y);
  const BitmapView in_spot = batch.view(image).in_spot;
  Node* nodes = image_nodes(lists);
  const auto link = [&](int node, int x, int y) {
    if (!in_spot.at(x, y)) return;
    const int word = word_index(in_spot.size, x, y);
    const int earlier_in_word = __popc(in_spot.words[word] & ((1U << (x % word_bits)) - 1));
    unite(nodes, node, lists.first_node[batch.first_word(image) + word] + earlier_in_word);
  };
  for (int node = thread_index(); node < node_count(batch, lists); node += thread_count()) {
    link(node, nodes[node].x - 1, nodes[node].y);
    link(node, nodes[node].x, nodes[node].y - 1);
  }
}

/// Adds each pixel to the bounding box and the pixel count of its root's component.
__global__ void gather_kernel(Batch batch, SpotLists lists) {
  Node* nodes = image_nodes(lists);
  for (int node = thread_index(); node < node_count(batch, lists); node += thread_count()) {
    Component& component = nodes[root_of(nodes, node)].component;
    atomicMin(&component.box.x0, nodes[node].x);
    atomicMin(&component.box.y0, nodes[node].y);
    atomicMax(&component.box.x1, nodes[node].x);
    atomicMax(&component.box.y1, nodes[node].y);
    atomicAdd(&component.pixels, 1);
  }
}

}  // namespace

void launch_label(const Batch& batch, const SpotLists& lists, const Stream& stream) {
  const dim3 by_word(divide_up(word_count(batch.format.size), block_threads), batch.images);
  // Only the GPU knows the number of nodes, and they are few, so a small fixed grid loops over them.
  const dim3 by_node(divide_up(stream.limits().multiprocessors, 2), batch.images);
  collect_kernel<<<by_word, block_threads, 0, stream.get()>>>(batch, lists);
  link_kernel<<<by_node, block_threads, 0, stream.get()>>>(batch, lists);
  gather_kernel<<<by_node, block_threads, 0, stream.get()>>>(batch, lists);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
