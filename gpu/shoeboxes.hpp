// A rotation's reflections on the card: summing their pixels, and fitting the sums.
#pragma once

#include "gpu/spot_finder.hpp"

namespace braggd::gpu {

class CardShoeboxes {
 public:
  explicit CardShoeboxes(const Stream& stream) : stream_(stream) {}

  /// `decoder` loses the images that it held.
  std::vector<ShoeboxSums> sum(std::span<const Frame> frames, const Snapshot& snapshot,
                               const ShoeboxPlan& plan, SpotFinder& decoder);
  std::vector<ShoeboxIntensity> fit(std::span<const ShoeboxSums> sums, std::span<const int> regions,
                                    const ProfileCorrections& profiles);

 private:
  static constexpr std::size_t usual_passages = 1 << 16;

  const Stream& stream_;
  CardBuffer<Passage> passages_{usual_passages};
  CardBuffer<int> first_neighbour_{usual_passages}, neighbours_{4 * usual_passages};
  CardBuffer<int> frames_{64}, regions_{usual_passages};
  CardBuffer<ShoeboxSums> sums_{usual_passages};
  CardBuffer<ProfileCorrection> profiles_{profile_regions};
  CardBuffer<ShoeboxIntensity> fitted_{usual_passages};
};

}  // namespace braggd::gpu
