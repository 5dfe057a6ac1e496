// Renders a simulated frame. One warp draws each spot, and then one thread adds each pixel's noise.
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

__global__ void paint_kernel(Scene scene, const PaintedSpot* spots, int spot_count, SpotCounts* spot_counts) {
  if (warp_index() >= spot_count) return;
  paint_spot<Warp>(scene, spots[warp_index()],
                   [&](int pixel, SpotCounts counts) { atomicAdd(&spot_counts[pixel], counts); });
}

template <class Pixel>
__global__ void expose_kernel(Scene scene, const SpotCounts* spot_counts, Pixel* pixels) {
  const int x = thread_index();
  const int y = static_cast<int>(blockIdx.y);
  const int width = scene.format.size.width;
  if (x < width)
    pixels[y * width + x] = static_cast<Pixel>(expose_pixel(scene, x, y, spot_counts[y * width + x]));
}

}  // namespace

void launch_render(const Scene& scene, std::span<const PaintedSpot> spots, SpotCounts* spot_counts,
                   std::uint8_t* pixels, const Stream& stream) {
  if (const int count = static_cast<int>(spots.size()); count > 0) {
    paint_kernel<<<divide_up(count, block_warps), block_threads, 0, stream.get()>>>(scene, spots.data(),
                                                                                    count, spot_counts);
  }
  const dim3 blocks(divide_up(scene.format.size.width, block_threads), scene.format.size.height);
  with_pixel_type(scene.format.pixel_bytes, [&]<class Pixel>(Pixel) {
    expose_kernel<<<blocks, block_threads, 0, stream.get()>>>(scene, spot_counts,
                                                              reinterpret_cast<Pixel*>(pixels));
  });
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
