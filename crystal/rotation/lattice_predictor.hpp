// Predicts the reflections of one lattice of a rotation. Each is predicted once, by the orientation and the
// geometry that were refined for its sector, which is a few degrees of the rotation.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "crystal/indexing/series_indexer.hpp"
#include "crystal/integration/width_learner.hpp"

namespace braggd {

/// What the predictions of all lattices have in common.
struct PredictionSettings {
  float polarisation{};
  int reach_frames{};  // no shoebox extends further than this from its centre
  IceRings ice;        // reflections on these rings get flanks for their background
};

class LatticePredictor {
 public:
  /// `sweep` goes into the predictions.
  explicit LatticePredictor(int sweep) : sweep_(sweep) {}

  /// Takes the lattice as it was seen in a sector, on the same axes as before. Predicts the sector's
  /// reflections, and those of the few frames before it that have none yet. `frames` holds the sector's
  /// spots.
  std::vector<PredictedReflection> predict(const Sector& sector, const Sector::Crystal& crystal,
                                           std::span<const SpotsOnFrame> frames, const OtherLattices& others,
                                           const PredictionSettings& settings);

  /// Predicts the reflections from the end of the latest sector up to frame `to`.
  std::vector<PredictedReflection> predict_beyond(std::int64_t to, const PredictionSettings& settings);

  [[nodiscard]] int sweep() const { return sweep_; }
  [[nodiscard]] const Mat3& a_matrix() const { return a_matrix_; }
  [[nodiscard]] const std::optional<SpotWidths>& widths() const { return learner_.widths(); }

  /// Reflections have been predicted up to this frame.
  [[nodiscard]] std::int64_t end_frame() const { return end_frame_; }

 private:
  [[nodiscard]] std::vector<Crossing> crossings_in(std::int64_t from, std::int64_t to,
                                                   int reach_frames) const;
  std::vector<PredictedReflection> predictions_of(std::vector<Crossing> crossings, std::int64_t to,
                                                  const PredictionSettings& settings);
  [[nodiscard]] PredictedReflection prediction_of(const Crossing& crossing, float max_inverse_d,
                                                  const PredictionSettings& settings) const;

  int sweep_;
  Experiment experiment_;  // of the latest sector, with the lattice's own shift of the detector
  Mat3 a_matrix_;
  WidthLearner learner_;
  std::int64_t end_frame_ = std::numeric_limits<std::int64_t>::min();
  std::vector<Crossing> at_seam_;  // the crossings near `end_frame_`, sorted by index
};

}  // namespace braggd
