// Decodes bitshuffle-LZ4, with one warp per compressed block. The warp decompresses the block into shared
// memory, and then unshuffles the bits straight into the image.
#include "codec/bit_transpose.hpp"
#include "codec/lz4_block.hpp"
#include "codec/signed_pixels.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

/// Eight pixels, aligned so that they are written with the widest store instructions.
template <class Pixel>
struct alignas(8 * sizeof(Pixel)) AlignedGroup {
  PixelGroup<Pixel> pixels;
};

constexpr int wide_bytes = sizeof(uint4);

/// The sizes of a warp's two areas of shared memory. Both are multiples of `wide_bytes`.
struct DecodeSharedSizes {
  int planes_bytes{};  // for the decompressed bit planes
  int source_bytes{};  // for a copy of the compressed block
};

/// Decompresses a block into `planes`, and returns false if it is corrupt. The compressed bytes are first
/// copied to shared memory if they fit, because reading tokens one by one from GPU memory is slow.
__device__ bool unpack_block(const std::uint8_t* source, const ChunkBlock& block, DecodeSharedSizes sizes,
                             uint4* planes) {
  for (int i = Warp::rank(); i < sizes.planes_bytes / wide_bytes; i += Warp::size) planes[i] = {};
  const auto unpack_from = [&](const std::uint8_t* bytes) {
    Warp::sync();
    return decode_lz4_block<Warp>(bytes, static_cast<int>(block.source_bytes),
                                  reinterpret_cast<std::uint8_t*>(planes),
                                  static_cast<int>(block.target_bytes));
  };
  const auto misalignment = static_cast<int>(block.source_offset % wide_bytes);
  const int wide_words = divide_up(misalignment + static_cast<int>(block.source_bytes), int{wide_bytes});
  if (wide_words * wide_bytes > sizes.source_bytes) return unpack_from(source);

  uint4* fetched = planes + sizes.planes_bytes / wide_bytes;
  for (int i = Warp::rank(); i < wide_words; i += Warp::size)
    fetched[i] = reinterpret_cast<const uint4*>(source - misalignment)[i];
  return unpack_from(reinterpret_cast<const std::uint8_t*>(fetched) + misalignment);
}

template <class Pixel>
__global__ void decode_kernel(DecodeWork work, Batch batch, DecodeSharedSizes sizes) {
  extern __shared__ uint4 shared_planes[];
  const ChunkBlock block = work.tasks[blockIdx.x].block;
  const int image = work.tasks[blockIdx.x].image + work.image_shift;
  const std::uint8_t* source = work.compressed + block.source_offset;
  std::uint8_t* target = batch.pixels_of(image) + block.target_offset;
  const int bytes = static_cast<int>(block.target_bytes);

  if (block.verbatim) {
    for (int i = Warp::rank(); i < bytes / static_cast<int>(sizeof(Pixel)); i += Warp::size) {
      Pixel stored;
      memcpy(&stored, source + i * sizeof(Pixel), sizeof(Pixel));
      reinterpret_cast<Pixel*>(target)[i] = without_sign(stored, batch.format);
    }
    return;
  }

  if (!unpack_block(source, block, sizes, shared_planes)) {
    batch.counters[image].corrupt = 1;
    return;
  }
  const auto* planes = reinterpret_cast<const std::uint8_t*>(shared_planes);
  const int groups = bytes / static_cast<int>(sizeof(PixelGroup<Pixel>));
  for (int group = Warp::rank(); group < groups; group += Warp::size) {
    PixelGroup<Pixel> pixels = unshuffle_group<Pixel>(planes, groups, group);
    if (batch.format.negatives != Negatives::none) {
      for (int i = 0; i < 8; ++i) pixels[i] = without_sign(pixels[i], batch.format);
    }
    reinterpret_cast<AlignedGroup<Pixel>*>(target)[group] = {pixels};
  }
}

}  // namespace

void launch_decode(const DecodeWork& work, const Batch& batch, const Stream& stream) {
  static_assert(largest_gpu_block_bytes <= default_shared_bytes);
  if (work.task_count == 0) return;
  const auto whole_words = [](int bytes) { return divide_up(bytes, wide_bytes) * wide_bytes; };
  const int planes_bytes = whole_words(work.largest_block_bytes);
  // Blocks that compress at least this well are staged. More staging space would let fewer warps run at once.
  constexpr int staged_compression_ratio = 4;
  const DecodeSharedSizes sizes{planes_bytes, std::min(whole_words(planes_bytes / staged_compression_ratio),
                                                       default_shared_bytes - planes_bytes)};
  with_pixel_type(batch.format.pixel_bytes, [&]<class Pixel>(Pixel) {
    decode_kernel<Pixel>
        <<<work.task_count, Warp::size, sizes.planes_bytes + sizes.source_bytes, stream.get()>>>(work, batch,
                                                                                                 sizes);
  });
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
