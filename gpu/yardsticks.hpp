// What `braggd bench` measures on a card, apart from the pipeline. This header needs no CUDA.
#pragma once

#include <span>
#include <vector>

#include "model/lattice_search.hpp"

namespace braggd::gpu {

/// In bytes a second.
struct CardCeilings {
  double bus{};     // from pinned memory
  double memory{};  // read plus written
};

CardCeilings measure_ceilings(int card);

/// All that is in use there, by any process.
std::size_t used_card_bytes(int card);

struct TimedPeaks {
  double seconds{};  // on the card: the median of many runs
  std::vector<DirectionPeak> peaks;
};

/// The layout may have any even number of bins.
TimedPeaks time_plain_search(int card, std::span<const Vec3> scattering_vectors,
                             const HistogramLayout& layout);
TimedPeaks time_fused_search(int card, std::span<const Vec3> scattering_vectors,
                             const HistogramLayout& layout);

}  // namespace braggd::gpu
