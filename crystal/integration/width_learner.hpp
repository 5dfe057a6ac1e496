// Learns the model of one lattice's reflections from the spots that were found on the latest frames.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "crystal/integration/spot_widths.hpp"

namespace braggd {

struct SpotsOnFrame {
  std::int64_t frame{};
  std::span<const Spot> spots;
};

/// Fits the latest few sectors together. A sector is a few degrees of a sweep, and may have few strong spots.
class WidthLearner {
 public:
  /// `crossings` must have been predicted from `a_matrix`, and be sorted by index. `frames` must be in order.
  /// `may_be_split` is false if another tracked lattice is so near that it would pass for a second piece.
  void add_sector(const Experiment& experiment, const Mat3& a_matrix, std::span<const Crossing> crossings,
                  std::span<const SpotsOnFrame> frames, bool may_be_split);

  /// Empty until a spot has been seen.
  [[nodiscard]] const std::optional<SpotWidths>& widths() const { return widths_; }

  /// The rotation from the latest sector's lattice to a split crystal's larger piece.
  [[nodiscard]] Vec3 offset_rad() const { return sectors_.back().offset_rad; }

 private:
  std::vector<SectorCurves> sectors_;
  std::optional<SpotWidths> widths_;
  unsigned sectors_seen_{};
};

}  // namespace braggd
