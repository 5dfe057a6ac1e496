// From compressed frames to spots. The images stay on the GPU, for integration.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "gpu/upload_slot.hpp"
#include "model/backend/worker.hpp"
#include "model/results/snapshot.hpp"
#include "model/results/stage_times.hpp"

namespace braggd::gpu {

class SpotFinder {
 public:
  explicit SpotFinder(const Stream& stream) : stream_(stream) {}

  std::vector<FoundSpots> find(std::span<const Frame> frames, const Snapshot& snapshot, StageTimes& times);
  /// Only queues the decoding, of frames that are known to be sound.
  const Batch& decode_again(std::span<const Frame> frames, const Snapshot& snapshot);

  [[nodiscard]] const Batch& batch() const { return batch_; }

 private:
  // Enough for a full batch of 16-bit frames, with some rounding up.
  static constexpr std::size_t usual_words = batch_image_bytes / 60;

  void lay_out(const ImageFormat& format, int images, const std::shared_ptr<const PixelMask>& mask);
  void run_kernels(std::span<const std::string> faults, ValueLimits limits, StageTimes& times);
  bool make_room_for_lists();
  [[nodiscard]] SpotLists lists() const;
  [[nodiscard]] FoundSpots collect(int image) const;

  const Stream& stream_;
  UploadSlot slot_;
  Batch batch_;
  std::shared_ptr<const PixelMask> mask_;  // the one that is on the GPU

  GpuBuffer<std::uint8_t> pixels_{batch_image_bytes + (1 << 16)};
  GpuBuffer<std::uint32_t> bitmaps_{3 * usual_words};
  GpuBuffer<std::uint32_t> masked_{usual_words / 2}, working_{usual_words / 2};
  GpuBuffer<int> first_node_{usual_words};
  GpuBuffer<Node> nodes_{1 << 19};
  PinnedBuffer<Spot> spots_{1 << 16};
  GpuBuffer<ImageCounters> counters_{64};
  PinnedBuffer<ImageCounters> host_counters_{64};
  Event started_, uploaded_, decoded_, finished_;
};

}  // namespace braggd::gpu
