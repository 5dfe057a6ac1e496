// Decodes frames and finds their spots on the GPU. The images stay there for integration.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "gpu/radial_sums.hpp"
#include "gpu/upload_slot.hpp"
#include "model/backend/worker.hpp"
#include "model/results/snapshot.hpp"
#include "model/results/stage_times.hpp"

namespace braggd::gpu {

class SpotFinder {
 public:
  SpotFinder(const Stream& stream, std::shared_ptr<FrameStore> store)
      : stream_(stream), slot_(std::move(store)) {}

  std::vector<FoundSpots> find(std::span<const Frame> frames, const Snapshot& snapshot, StageTimes& times);
  /// Queues the decoding of frames, without finding spots or waiting. Faults are not reported, so the frames
  /// must have been decoded successfully before.
  const Batch& decode_again(std::span<const Frame> frames, const Snapshot& snapshot);

  [[nodiscard]] const Batch& batch() const { return batch_; }

 private:
  // Initial capacities for one batch. They are generous, because growing a buffer stalls the GPU.
  // A bitmap word covers 64 bytes of a 16-bit image; using 60 allows for padding rows to whole words.
  static constexpr std::size_t image_bytes_per_word = 60;
  static constexpr std::size_t usual_words = batch_image_bytes / image_bytes_per_word;
  static constexpr std::size_t usual_mask_words = usual_words / 2;  // one 16M image
  static constexpr std::size_t padding_bytes = 1 << 16;             // for aligning the start of each image
  static constexpr std::size_t usual_spot_pixels = 1 << 19;
  static constexpr std::size_t usual_spots = 1 << 16;
  static constexpr std::size_t usual_images = 64;

  void lay_out(const ImageFormat& format, int images, const Snapshot& snapshot);
  void run_kernels(std::span<const Frame> frames, std::span<const std::string> faults,
                   const Snapshot& snapshot, StageTimes& times);
  bool grow_lists_if_full();
  [[nodiscard]] SpotLists lists() const;
  [[nodiscard]] FoundSpots collect(int image) const;

  const Stream& stream_;
  UploadSlot slot_;
  GpuRadialSums radial_sums_{stream_};
  Batch batch_;
  std::shared_ptr<const PixelMask> mask_;  // the mask that was last uploaded

  GpuBuffer<std::uint8_t> pixels_{batch_image_bytes + padding_bytes};
  GpuBuffer<std::uint32_t> bitmaps_{3 * usual_words};  // strong, invalid and in_spot
  GpuBuffer<std::uint32_t> masked_{usual_mask_words}, working_{usual_mask_words};
  GpuBuffer<Panel> panels_{most_panels};
  GpuBuffer<int> first_node_{usual_words};
  GpuBuffer<Node> nodes_{usual_spot_pixels};
  PinnedBuffer<Spot> spots_{usual_spots};
  GpuBuffer<ImageCounters> counters_{usual_images};
  PinnedBuffer<ImageCounters> host_counters_{usual_images};
  Event started_, uploaded_, decoded_, finished_;
};

}  // namespace braggd::gpu
