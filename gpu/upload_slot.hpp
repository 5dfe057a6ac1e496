// Gets a batch of frames across the bus and decoded.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "gpu/kernels/launch.hpp"

namespace braggd::gpu {

/// Bitshuffle-LZ4 crosses compressed. Other encodings, and blocks too large for shared memory, are
/// decoded on the host, straight into the pinned memory.
class UploadSlot {
 public:
  /// Copies the frames into pinned memory. Returns each one's fault, which is empty if none shows yet.
  std::vector<std::string> fill(std::span<const Frame> frames);

  void upload(const Batch& batch, const Stream& stream);
  void decode(const Batch& batch, const Stream& stream) const;

 private:
  static constexpr std::size_t usual_bytes = std::size_t{40} << 20;  // a 16M image of 16 bits fits

  struct DecodedImage {
    int image{};
    std::size_t offset{};
  };

  std::size_t append(std::size_t bytes);
  bool add_compressed(const Frame& frame, int image);
  void add_decoded(const Frame& frame, int image);

  PinnedBuffer<std::uint8_t> pinned_{usual_bytes};
  GpuBuffer<std::uint8_t> gpu_id_{usual_bytes};
  std::size_t used_bytes_{};
  std::size_t compressed_bytes_{};  // these come first, and end with the tasks
  std::size_t tasks_offset_{};
  std::vector<DecodeTask> tasks_;
  std::vector<DecodedImage> decoded_;
  std::uint32_t largest_block_bytes_{};
};

}  // namespace braggd::gpu
