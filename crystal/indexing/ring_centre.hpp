// Finds the beam without a lattice. The background's rings, the beam stop's shadow and the density of the
// spots are all nearly symmetric about it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/experiment/spot_list.hpp"

namespace braggd {

/// Counts and the areas that they fell on, summed in square patches of a detector.
class CountMap {
 public:
  struct Patch {
    PixelPosition middle;
    double counts{}, area{};
  };

  CountMap() = default;
  /// The detector's longer edge is cut into `across` patches.
  CountMap(const Detector& detector, int across);

  /// Positions outside the detector are ignored.
  void add(PixelPosition at, double counts, double area);

  /// The centre about which a profile of rings explains the counts best. No ring is narrower than
  /// `finest_ring`, which is a fraction of the detector's longer edge. Empty if there are no counts.
  [[nodiscard]] std::optional<PixelPosition> ring_centre(float finest_ring) const;

  /// The share of the counts' contrast, beyond noise, that rings about `centre` explain.
  [[nodiscard]] double share_of_rings(PixelPosition centre) const;

 private:
  /// The patches that have an area, merged in squares of `factor` by `factor`.
  [[nodiscard]] std::vector<Patch> merged(int factor) const;

  int across_{};
  float patch_px_{};
  PixelPosition size_px_;
  std::vector<Patch> patches_;  // by rows; each `middle` is a sum, weighted by area
};

/// For a background. Its patches are fine enough to place the beam within a few pixels.
CountMap empty_background(const Detector& detector);
/// Empty if the background has no rings to speak of.
std::optional<PixelPosition> centre_of_background(const CountMap& background);

/// The centre of the spots' density, which is uncertain by tens of pixels.
std::optional<PixelPosition> centre_of_spots(const Detector& detector, std::span<const SpotCentroid> spots);

}  // namespace braggd
