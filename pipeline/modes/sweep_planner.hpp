// Keeps a rotation's frames until the crystal model of their sector (a few degrees of a sweep) is refined. It
// then releases them for integration in blocks, with their predicted reflections. The blocks depend only on
// frame numbers and sizes, never on timing.
#pragma once

#include <deque>

#include "crystal/rotation/sweep_predictor.hpp"
#include "pipeline/frames/frame_update.hpp"

namespace braggd {

struct PlannedBlock {
  std::vector<Frame> frames;
  std::int64_t end_frame{};
  std::vector<std::int64_t> ids;  // one for each predicted reflection
  std::vector<PredictedReflection> predictions;
};

/// What one step of the series' model hands on.
struct SweepStep {
  std::vector<RotationUpdate> frames;  // in order
  std::vector<Sector> sectors;         // those that the tracker has finished
  /// The strongest crystal's mean A matrix so far, with its geometry.
  std::optional<std::pair<Mat3, Experiment>> best;
  IceRings ice;          // reflections on these rings take their background from the frames on either side
  bool mask_is_rough{};  // frames are then released only if the cache overflows or they are too old to keep
  bool last{};           // every frame is then released
};

struct SweepPlan {
  std::vector<PlannedBlock> blocks;
  std::vector<Sweep> sweeps;
  std::int64_t frames_left_out{};
  std::optional<CrystalSplit> split;
};

class SweepPlanner {
 public:
  SweepPlanner(double step_rad, float polarisation, std::int64_t cache_bytes);

  SweepPlan plan(SweepStep step);

 private:
  struct Kept {
    Frame frame;
    std::vector<Spot> spots;
    bool predicted{};  // reflections are predicted on the frame, and it is not blank
  };

  void predict(const Sector& sector, IceRings ice);
  SweepPlan release(bool mask_is_rough, bool last);
  void add_predictions(std::span<const PredictedReflection> predictions, std::int64_t from, std::int64_t to);
  [[nodiscard]] std::int64_t end_of_first_block() const;
  void release_first_block(SweepPlan& plan);

  SweepPredictor predictor_;
  double step_deg_;
  std::int64_t room_bytes_;  // free space in the frame cache
  std::deque<Kept> kept_;
  /// The predicted reflections that may still reach a kept frame, each with its id.
  std::vector<std::pair<std::int64_t, PredictedReflection>> predictions_;
  std::int64_t next_id_{};
  std::size_t usual_spots_{};  // the typical number of spots on a frame of the latest sector
};

}  // namespace braggd
