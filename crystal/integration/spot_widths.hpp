// How wide a sweep's reflections are, on the detector and in rotation, from the spots that were found.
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
  float size{};        // 1/angstrom, one sigma through the sphere: small mosaic blocks
  float mosaic_rad{};  // one sigma: mosaic spread and the beam's divergence

  [[nodiscard]] float sigma_frames(float inverse_d, float speed) const {
    return std::sqrt(square(size) + square(mosaic_rad * inverse_d)) / speed;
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
  std::vector<int> blank_frames;  // on either side of those, where it was too faint to be found
  float faint_counts{};           // as few as that
};

/// Pools the latest few sectors, since one alone may have few strong spots.
class WidthLearner {
 public:
  /// `crossings` are those of `a_matrix`, by index.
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
