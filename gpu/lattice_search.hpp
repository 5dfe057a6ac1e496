#pragma once

#include <map>

#include "gpu/cufft.hpp"
#include "model/lattice_search.hpp"

namespace braggd::gpu {

class CardLatticeSearch final : public LatticeSearch {
 public:
  /// Plans every histogram length and runs each once, so that no frame pays for that.
  explicit CardLatticeSearch(const Stream& stream);

  std::span<const DirectionPeak> find_peaks(std::span<const Vec3> scattering_vectors,
                                            const HistogramLayout& layout) override;

  std::span<const int> score_directions(std::span<const Vec3> scattering_vectors, float length) override;
  std::span<const Twist> find_twists(std::span<const Vec3> scattering_vectors, std::span<const Mat3> axes,
                                     int steps) override;

 private:
  const Stream& stream_;
  std::map<int, FftPlan> plans_;
  CardBuffer<Vec3> directions_;
  CardBuffer<Vec3> vectors_{4096};
  CardBuffer<float> rows_;
  CardBuffer<std::uint8_t> fft_scratch_{1};
  CardBuffer<DirectionPeak> peaks_{direction_count};
  PinnedBuffer<DirectionPeak> host_peaks_{direction_count};
  PinnedBuffer<int> scores_{direction_count};
  CardBuffer<Mat3> axes_{8192};
  PinnedBuffer<Twist> twists_{8192};
};

}  // namespace braggd::gpu
