// Learns the widths of a sweep's reflections, on the detector and in rotation, from the spots that were
// found.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "crystal/integration/ewald_crossings.hpp"
#include "crystal/integration/spot_shape.hpp"

namespace braggd {

struct SpotWidths {
  SpotShape shape;
  float point_sigma{};  // 1/angstrom: a lattice point's width due to the finite mosaic blocks
  float mosaic_rad{};   // one sigma: mosaic spread and the beam's divergence

  /// The standard deviation of a rocking curve, in frames. The arguments are as in Crossing.
  [[nodiscard]] float sigma_frames(float inverse_d, float speed) const {
    return std::sqrt(square(point_sigma) + square(mosaic_rad * inverse_d)) / speed;
  }
};

struct SpotsOnFrame {
  std::int64_t frame{};
  std::span<const Spot> spots;
};

/// A reflection's counts on the frames on which it was found as a spot.
struct RockingCurve {
  Crossing crossing;
  std::vector<std::pair<int, float>> counts;  // frame, counts
  float total{};
  std::vector<int> blank_frames;  // the frames just before and after `counts`, on which no spot was found
  float faint_counts{};           // the counts that a spot may have and still be missed
};

/// Fits the widths to the latest few sectors together. A sector is a few degrees of a sweep, and may have few
/// strong spots.
class WidthLearner {
 public:
  /// `crossings` must have been predicted from `a_matrix`, and be sorted by index. `frames` must be in order.
  void add_sector(const Experiment& experiment, const Mat3& a_matrix, std::span<const Crossing> crossings,
                  std::span<const SpotsOnFrame> frames);

  /// Empty until a spot has been seen.
  [[nodiscard]] const std::optional<SpotWidths>& widths() const { return widths_; }

 private:
  struct Samples {
    std::vector<ShapeSample> shapes;
    std::vector<RockingCurve> curves;
  };

  std::deque<Samples> sectors_;
  std::optional<SpotWidths> widths_;
};

}  // namespace braggd
