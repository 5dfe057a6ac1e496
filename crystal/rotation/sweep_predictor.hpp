// Predicts a rotation's reflections. Each is predicted once, by the lattice and the geometry that were
// refined for its sector, which is a few degrees of the rotation.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "crystal/indexing/series_indexer.hpp"
#include "crystal/integration/spot_widths.hpp"
#include "model/results/observation.hpp"
#include "model/results/shoebox.hpp"

namespace braggd {

/// No shoebox extends further than this from its centre. A frame can therefore be summed as soon as
/// reflections have been predicted this far beyond it. A larger value holds frames for longer.
constexpr double shoebox_reach_deg = 4;

class SweepPredictor {
 public:
  SweepPredictor(double step_rad, float polarisation);

  /// Predicts the reflections of a sector, and of the few frames between the previous sector and this one.
  /// `frames` holds the sector's spots. With `icy`, reflections on ice rings get flanking frames for their
  /// background.
  std::vector<PredictedReflection> predict(const Sector& sector, std::span<const SpotsOnFrame> frames,
                                           bool icy);

  /// Predicts the reflections from the end of the last sector to just beyond `end_frame`. Call it once no
  /// more sectors will come.
  std::vector<PredictedReflection> predict_rest(std::int64_t end_frame, bool icy);

  /// Gives the current sweep a better cell and geometry, provided that `a_matrix` is that sweep's lattice.
  void refine_sweep(const Mat3& a_matrix, const Experiment& experiment);

  /// A new sweep starts whenever the crystal is replaced by one in another orientation.
  [[nodiscard]] const std::vector<Sweep>& sweeps() const { return sweeps_; }

  /// No reflection that has yet to be predicted will touch a frame before this one.
  [[nodiscard]] std::int64_t settled_frame() const { return end_frame_ - reach_frames_; }
  [[nodiscard]] int reach_frames() const { return reach_frames_; }

 private:
  /// Moves the current sweep's crystal to the front, on the sweep's axes. If the sector does not have that
  /// crystal, its strongest crystal starts a new sweep.
  Sector with_integrated_crystal_first(Sector sector);
  std::vector<PredictedReflection> predict_range(const Sector& sector, std::int64_t from, std::int64_t to,
                                                 bool icy, std::span<const SpotsOnFrame> frames);
  [[nodiscard]] PredictedReflection prediction_of(const Crossing& crossing, const Experiment& experiment,
                                                  bool icy) const;

  float polarisation_;
  int reach_frames_;  // `shoebox_reach_deg` in frames
  WidthLearner learner_;
  std::vector<Sweep> sweeps_;
  std::optional<Sector> latest_;  // the latest sector in which a crystal was seen
  std::int64_t end_frame_{};      // reflections have been predicted up to this frame
  bool joins_latest_{};  // the next range of frames continues `latest_`, with the same crystal and no gap
  std::vector<Crossing> at_seam_;  // the crossings near the end of the previous range, sorted by index
  float max_inverse_d_{};          // the detector's largest 1/d
};

}  // namespace braggd
