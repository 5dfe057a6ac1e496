// Integrates a rotation on the GPU: sums the pixels of each shoebox, and fits profiles to the sums.
#pragma once

#include "gpu/spot_finder.hpp"

namespace braggd::gpu {

class GpuShoeboxes {
 public:
  explicit GpuShoeboxes(const Stream& stream) : stream_(stream) {}

  /// Decodes the frames with `decoder`, which overwrites the images that it held.
  std::vector<ShoeboxSums> sum(std::span<const Frame> frames, const Snapshot& snapshot,
                               const ShoeboxPlan& plan, SpotFinder& decoder);
  std::vector<ShoeboxIntensity> fit(std::span<const ShoeboxSums> sums, std::span<const int> regions,
                                    const ProfileCorrections& profiles);

 private:
  // Initial capacities. They are generous, because growing a buffer stalls the GPU.
  static constexpr std::size_t usual_predictions = 1 << 16;
  static constexpr std::size_t usual_neighbours = 4 * usual_predictions;
  static constexpr std::size_t usual_batch_frames = 64;

  const Stream& stream_;
  GpuBuffer<PredictedReflection> predictions_{usual_predictions};
  GpuBuffer<int> first_neighbour_{usual_predictions}, neighbours_{usual_neighbours};
  GpuBuffer<int> frames_{usual_batch_frames}, regions_{usual_predictions};
  GpuBuffer<ShoeboxSums> sums_{usual_predictions};
  GpuBuffer<ProfileCorrection> profiles_{profile_regions};
  GpuBuffer<ShoeboxIntensity> fitted_{usual_predictions};
};

}  // namespace braggd::gpu
