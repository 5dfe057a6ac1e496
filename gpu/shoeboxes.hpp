// Sums the pixels of shoeboxes on the GPU.
#pragma once

#include "gpu/spot_finder.hpp"

namespace braggd::gpu {

class GpuShoeboxes {
 public:
  explicit GpuShoeboxes(const Stream& stream) : stream_(stream) {}

  /// Decodes the frames with `decoder`, which overwrites the images that it held.
  PlanSums sum(std::span<const Frame> frames, const Snapshot& snapshot, const ShoeboxPlan& plan,
               SpotFinder& decoder);
  PlanSums sum_still(const ImageView& image, const ShoeboxPlan& plan);

 private:
  /// Uploads the plan, and clears its sums.
  ShoeboxWork start(const ShoeboxPlan& plan);
  /// Uploads the images' frame numbers, and makes room for their slices.
  void set_frames(ShoeboxWork& work, std::span<const int> numbers);
  [[nodiscard]] PlanSums finish(const ShoeboxPlan& plan) const;

  // Initial capacities. They are generous, because growing a buffer stalls the GPU.
  static constexpr std::size_t usual_predictions = 1 << 16;
  static constexpr std::size_t usual_neighbours = 4 * usual_predictions;
  static constexpr std::size_t usual_batch_frames = 64;

  const Stream& stream_;
  GpuBuffer<PredictedReflection> predictions_{usual_predictions};
  GpuBuffer<int> first_neighbour_{usual_predictions}, neighbours_{usual_neighbours};
  GpuBuffer<int> first_overlap_{usual_predictions}, frames_{usual_batch_frames};
  GpuBuffer<ShoeboxSlice> slices_{2 * usual_predictions};
  GpuBuffer<ShoeboxSums> sums_{usual_predictions};
  GpuBuffer<OverlapSums> overlaps_{usual_predictions};
};

}  // namespace braggd::gpu
