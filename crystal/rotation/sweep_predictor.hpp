// Turns a rotation's sectors into predicted reflections, each predicted once, by the model of the sector that
// it lies in.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "crystal/indexing/series_indexer.hpp"
#include "crystal/integration/spot_widths.hpp"
#include "model/results/observation.hpp"
#include "model/results/shoebox.hpp"

namespace braggd {

/// No shoebox reaches further from its centre, so a frame can be summed once sectors reach this far beyond
/// it.
constexpr double shoebox_reach_deg = 4;

class SweepPredictor {
 public:
  SweepPredictor(double step_rad, float polarisation);

  /// The sector's predicted reflections, and those of the few frames between it and the one before. `frames`
  /// are its own.
  std::vector<PredictedReflection> predict(const Sector& sector, std::span<const SpotsOnFrame> frames,
                                           bool icy);

  /// Once no more sectors will come: the predicted reflections from the last one on, up to and just beyond
  /// `end_frame`.
  std::vector<PredictedReflection> predict_rest(std::int64_t end_frame, bool icy);

  /// Takes a better cell and geometry for the present sweep, if they are its own.
  void refine_sweep(const Mat3& a_matrix, const Experiment& experiment);

  /// A new one starts whenever the crystal is replaced by one that is oriented otherwise.
  [[nodiscard]] const std::vector<Sweep>& sweeps() const { return sweeps_; }

  /// No later predicted reflection touches a frame before this.
  [[nodiscard]] std::int64_t settled_frame() const { return end_frame_ - reach_frames_; }
  [[nodiscard]] int reach_frames() const { return reach_frames_; }

 private:
  Sector with_own_crystal_first(Sector sector);
  std::vector<PredictedReflection> passages_in(const Sector& sector, std::int64_t from, std::int64_t to,
                                               bool icy, std::span<const SpotsOnFrame> frames);
  [[nodiscard]] PredictedReflection passage_of(const Crossing& crossing, const Experiment& experiment,
                                               bool icy) const;

  float polarisation_;
  int reach_frames_;
  WidthLearner learner_;
  std::vector<Sweep> sweeps_;
  std::optional<Sector> latest_;  // in which the crystal was seen
  std::int64_t end_frame_{};      // predicted reflections up to here are predicted
  bool joins_latest_{};
  std::vector<Crossing> at_seam_;  // the latest ones of those, by index
  float reach_{};                  // the detector's largest 1/d
};

}  // namespace braggd
