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

/// The other lattices on the same frames, whose spots must not be taken for this one's.
struct OtherLattices {
  std::vector<Mat3> a_matrices;
  bool any_is_near{};  // so near that it would pass for a second piece
};

/// Fits the latest few sectors together. A sector is a few degrees of a sweep, and may have few strong spots.
class WidthLearner {
 public:
  /// `crossings` must have been predicted from `a_matrix`, and be sorted by index. `frames` must be in order.
  void add_sector(const Experiment& experiment, const Mat3& a_matrix, std::span<const Crossing> crossings,
                  std::span<const SpotsOnFrame> frames, const OtherLattices& others);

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
