// Copies a batch of frames to the GPU and decodes them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "gpu/kernels/launch.hpp"

namespace braggd::gpu {

/// A lane's staging area in pinned host memory. Bitshuffle-LZ4 frames are uploaded compressed and decoded on
/// the GPU. Frames in other encodings, with values that are not counts, or with blocks too large for shared
/// memory, are decoded on the host, straight into the pinned memory.
class UploadSlot {
 public:
  /// Copies the frames into pinned memory. Returns an error message for each frame, which is empty if no
  /// fault was found. Decoding on the GPU may still find one.
  std::vector<std::string> fill(std::span<const Frame> frames);

  void upload(const Batch& batch, const Stream& stream);
  void decode(const Batch& batch, const Stream& stream) const;

 private:
  static constexpr std::size_t usual_bytes = std::size_t{40} << 20;  // holds a decoded 16-bit 16M image

  struct DecodedImage {
    int image{};
    std::size_t offset{};
  };

  std::size_t append(std::size_t bytes);
  bool add_compressed(const Frame& frame, int image);
  void add_decoded(const Frame& frame, int image);

  PinnedBuffer<std::uint8_t> pinned_{usual_bytes};
  GpuBuffer<std::uint8_t> gpu_copy_{usual_bytes};
  std::size_t used_bytes_{};
  std::size_t compressed_bytes_{};  // the start of `pinned_`: the compressed frames, then their tasks
  std::size_t tasks_offset_{};
  std::vector<DecodeTask> tasks_;
  std::vector<DecodedImage> decoded_;
  std::uint32_t largest_block_bytes_{};
};

}  // namespace braggd::gpu
