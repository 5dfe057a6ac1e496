// What each block of frames does to CC1/2, by the sigma-tau method of Assmann, Brehm and Diederichs (2016),
// doi:10.1107/S1600576716005471. It needs no random half sets, so small differences mean something.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

namespace braggd {

/// Unique reflections with their observations, each of which belongs to a block of frames.
struct BlockSample {
  static constexpr int shells = 10;  // of equal volume; the intensities within one are of similar size

  struct Measurement {
    float intensity{}, weight{};  // the weight is 1 / sigma^2
    int block{};
  };
  struct Unique {
    std::size_t first{}, count{};  // its measurements, which are in order of block
    int shell{};
    float mean{}, sigma{};
  };

  std::vector<Measurement> measurements;
  std::vector<Unique> uniques;

  [[nodiscard]] std::span<const Measurement> of(const Unique& unique) const {
    return std::span(measurements).subspan(unique.first, unique.count);
  }
};

/// With weights, a block lowers CC1/2 only if it disagrees with the others by more than its sigmas allow.
/// Without them, noisy frames lower it too, as they lower the CC1/2 of random half sets.
enum class Weighting { by_variance, equal };

struct BlockEffect {
  /// CC1/2 of the block's reflections with it, less that without it, averaged over the shells. Empty if too
  /// few of them are measured twice in other blocks.
  std::optional<double> delta_cc_half;
  double harm_sigmas{};  // by how many standard errors the block makes its reflections' means less precise
};

/// Compares each block with the other blocks that are kept.
std::vector<BlockEffect> block_effects(const BlockSample& sample, const std::vector<bool>& kept,
                                       Weighting weighting);

}  // namespace braggd
