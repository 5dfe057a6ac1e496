// One warp a block: LZ4 into shared memory, then the bit transpose straight into the image.
#include "codec/bit_transpose.hpp"
#include "codec/lz4_block.hpp"
#include "codec/signed_pixels.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

/// Aligned, so that a group goes out in the widest stores there are.
template <class Pixel>
struct alignas(8 * sizeof(Pixel)) AlignedGroup {
  PixelGroup<Pixel> pixels;
};

template <class Pixel>
__global__ void decode_kernel(DecodeWork work, Batch batch) {
  extern __shared__ std::uint8_t shared_planes[];
  if (warp_index() >= work.task_count) return;
  const auto [block, image] = work.tasks[warp_index()];
  const std::uint8_t* source = work.compressed + block.source_offset;
  std::uint8_t* target = batch.pixels_of(image) + block.target_offset;
  const int bytes = static_cast<int>(block.target_bytes);
  if (block.verbatim) {
    for (int i = Warp::rank(); i < bytes / static_cast<int>(sizeof(Pixel)); i += Warp::size) {
      Pixel stored;
      memcpy(&stored, source + i * sizeof(Pixel), sizeof(Pixel));
      reinterpret_cast<Pixel*>(target)[i] = without_sign(stored, batch.format.negatives);
    }
    return;
  }

  std::uint8_t* planes = shared_planes + threadIdx.x / Warp::size * work.largest_block_bytes;
  if (!decode_lz4_block<Warp>(source, static_cast<int>(block.source_bytes), planes, bytes)) {
    batch.counters[image].corrupt = 1;
    return;
  }
  const int groups = bytes / static_cast<int>(sizeof(PixelGroup<Pixel>));
  for (int group = Warp::rank(); group < groups; group += Warp::size) {
    PixelGroup<Pixel> pixels = unshuffle_group<Pixel>(planes, groups, group);
    if (batch.format.negatives != Negatives::none) {
      for (int i = 0; i < 8; ++i) pixels[i] = without_sign(pixels[i], batch.format.negatives);
    }
    reinterpret_cast<AlignedGroup<Pixel>*>(target)[group] = {pixels};
  }
}

}  // namespace

void launch_decode(const DecodeWork& work, const Batch& batch, const Stream& stream) {
  static_assert(largest_card_block_bytes <= plain_shared_bytes);
  if (work.task_count == 0) return;
  const int warps = std::min(block_warps, plain_shared_bytes / work.largest_block_bytes);
  with_pixel_type(batch.format.pixel_bytes, [&]<class Pixel>(Pixel) {
    decode_kernel<Pixel><<<divide_up(work.task_count, warps), warps * Warp::size,
                           warps * work.largest_block_bytes, stream.get()>>>(work, batch);
  });
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
