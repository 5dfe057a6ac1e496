// Copies a batch of frames to the GPU and decodes them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "gpu/frame_store.hpp"

namespace braggd::gpu {

/// A lane's staging area in pinned host memory. Bitshuffle-LZ4 frames are uploaded compressed and decoded on
/// the GPU. Frames in other encodings, with values that are not counts, or with blocks too large for shared
/// memory, are decoded on the host, straight into the pinned memory.
class UploadSlot {
 public:
  explicit UploadSlot(std::shared_ptr<FrameStore> store) : store_(std::move(store)) {}

  /// Copies or reads the frames into pinned memory, unless the store has them. Returns an error message for
  /// each frame, which is empty if no fault was found. Decoding on the GPU may still find one.
  std::vector<std::string> fill(std::span<const Frame> frames);
  /// Has the frames uploaded into the store, if it has room.
  void keep();

  void upload(const Batch& batch, const Stream& stream);
  void decode(const Batch& batch, const Stream& stream) const;
  /// Null if the frame was not kept. The upload must have finished.
  [[nodiscard]] std::shared_ptr<const DeviceCopy> copy_of(int image) const;

 private:
  static constexpr std::size_t usual_bytes = std::size_t{40} << 20;  // holds a decoded 16-bit 16M image

  struct DecodedImage {
    int image{};
    std::size_t offset{};
  };

  std::size_t append(std::size_t bytes);
  [[nodiscard]] DecodeWork uploaded_work() const;
  bool add_kept(const Frame& frame, int image);
  std::vector<ChunkBlock> stage_chunk(const Frame& frame, std::size_t offset);
  bool add_compressed(const Frame& frame, int image);
  void add_decoded(const Frame& frame, int image);

  std::shared_ptr<FrameStore> store_;
  std::shared_ptr<std::uint8_t> piece_;  // of the store, in place of `gpu_copy_`
  StagingBuffer<std::uint8_t> pinned_{usual_bytes};
  GpuBuffer<std::uint8_t> gpu_copy_{usual_bytes};
  std::size_t used_bytes_{};
  std::size_t compressed_bytes_{};  // the start of `pinned_`: the compressed frames, then their tasks
  std::size_t tasks_offset_{};
  std::vector<DecodeTask> tasks_;
  std::vector<DecodedImage> decoded_;
  std::vector<DecodeWork> of_kept_frames_;
  std::uint32_t largest_block_bytes_{};
};

}  // namespace braggd::gpu
