// A rotation's reflections on the GPU: summing their pixels, and fitting the sums.
#pragma once

#include "gpu/spot_finder.hpp"

namespace braggd::gpu {

class GpuShoeboxes {
 public:
  explicit GpuShoeboxes(const Stream& stream) : stream_(stream) {}

  /// `decoder` loses the images that it held.
  std::vector<ShoeboxSums> sum(std::span<const Frame> frames, const Snapshot& snapshot,
                               const ShoeboxPlan& plan, SpotFinder& decoder);
  std::vector<ShoeboxIntensity> fit(std::span<const ShoeboxSums> sums, std::span<const int> regions,
                                    const ProfileCorrections& profiles);

 private:
  static constexpr std::size_t usual_passages = 1 << 16;

  const Stream& stream_;
  GpuBuffer<PredictedReflection> predictions_{usual_passages};
  GpuBuffer<int> first_neighbour_{usual_passages}, neighbours_{4 * usual_passages};
  GpuBuffer<int> frames_{64}, regions_{usual_passages};
  GpuBuffer<ShoeboxSums> sums_{usual_passages};
  GpuBuffer<ProfileCorrection> profiles_{profile_regions};
  GpuBuffer<ShoeboxIntensity> fitted_{usual_passages};
};

}  // namespace braggd::gpu
