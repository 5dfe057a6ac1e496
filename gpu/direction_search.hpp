#pragma once

#include <map>

#include "gpu/cufft.hpp"
#include "model/direction_search.hpp"

namespace braggd::gpu {

class CardDirectionSearch final : public DirectionSearch {
 public:
  /// Plans every histogram length and runs each once, so that no frame pays for that.
  explicit CardDirectionSearch(const Stream& stream);

  std::span<const DirectionPeak> search(std::span<const Vec3> scattering_vectors,
                                        const HistogramLayout& layout) override;

 private:
  const Stream& stream_;
  std::map<int, FftPlan> plans_;
  CardBuffer<Vec3> directions_;
  CardBuffer<Vec3> vectors_{4096};
  CardBuffer<float> rows_;
  CardBuffer<std::uint8_t> fft_scratch_{1};
  CardBuffer<DirectionPeak> peaks_{direction_count};
  PinnedBuffer<DirectionPeak> host_peaks_{direction_count};
};

}  // namespace braggd::gpu
