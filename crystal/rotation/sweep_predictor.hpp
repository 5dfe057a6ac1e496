// Predicts the reflections of all the lattices of a rotation. Each lattice that has the strongest one's cell
// is a sweep of its own, and is scaled and merged with the others.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "crystal/rotation/lattice_predictor.hpp"
#include "model/results/observation.hpp"

namespace braggd {

/// A shoebox extends this far from its centre at most, unless the crystal is very mosaic. A frame can be
/// summed as soon as reflections have been predicted this far beyond it, so a larger value holds frames for
/// longer.
constexpr double shoebox_reach_deg = 4;
constexpr double widest_shoebox_reach_deg = 12;

/// Two pieces of one crystal.
struct CrystalSplit {
  float angle_rad{};
  std::optional<float> smaller_share;  // not known if the pieces are integrated as two lattices
};

class SweepPredictor {
 public:
  SweepPredictor(double step_rad, float polarisation);

  /// Predicts the reflections of a sector, and of the few frames between the previous sector and this one.
  /// `frames` holds the sector's spots. Reflections on the `ice` rings get flanks for their background.
  std::vector<PredictedReflection> predict(const Sector& sector, std::span<const SpotsOnFrame> frames,
                                           IceRings ice);

  /// Predicts the reflections from the end of the last sector to just beyond `end_frame`. Call it once no
  /// more sectors will come.
  std::vector<PredictedReflection> predict_rest(std::int64_t end_frame);

  /// Gives a sweep a better cell and geometry, provided that `a_matrix` is that sweep's lattice.
  void refine_sweep(const Mat3& a_matrix, const Experiment& experiment);

  /// A new sweep starts whenever a crystal appears in another orientation.
  [[nodiscard]] const std::vector<Sweep>& sweeps() const { return sweeps_; }

  /// The strongest crystal's split, if the latest few sectors all show one. With `last`, one sector is enough
  /// if there are no more.
  [[nodiscard]] std::optional<CrystalSplit> split(bool last) const;

  /// No reflection that has yet to be predicted will touch a frame before this one.
  [[nodiscard]] std::int64_t settled_frame() const { return end_frame_ - settings_.reach_frames; }
  [[nodiscard]] int reach_frames() const { return settings_.reach_frames; }

 private:
  /// The predictor that has followed this crystal so far, or a new one. Puts the crystal on that one's axes.
  LatticePredictor& predictor_for(const Sector& sector, Sector::Crystal& crystal, bool is_strongest);
  void note_strongest(const LatticePredictor& strongest, float nearest_lattice_rad);

  double step_rad_;
  PredictionSettings settings_;
  std::vector<LatticePredictor> lattices_;
  std::vector<Sweep> sweeps_;
  std::int64_t end_frame_{};  // of the latest sector
  std::optional<CrystalSplit> split_;
  int sectors_{}, split_sectors_{};  // those with a crystal, and the latest of them in a row that are split
};

}  // namespace braggd
