// Keeps a rotation's frames until the model of their own few degrees is known, and then hands them on in
// blocks, with the predicted reflections that are on them. Frame numbers and sizes alone decide what goes
// when.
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

struct SweepPlan {
  std::vector<PlannedBlock> blocks;
  std::vector<Sweep> sweeps;
  std::int64_t frames_left_out{};
};

class SweepPlanner {
 public:
  SweepPlanner(double step_rad, float polarisation, std::int64_t cache_bytes);

  /// Frames come in order.
  void keep(RotationUpdate frame);
  /// If `icy`, reflections on ice rings take their background from the frames on either side, which is
  /// noisier.
  void predict(SeriesIndexer& tracker, bool icy);
  /// While `mask_is_rough`, only what no longer fits the cache goes. With `last`, everything does.
  SweepPlan release(bool mask_is_rough, bool last);

 private:
  struct Kept {
    Frame frame;
    std::vector<Spot> spots;
    bool predicted{};
  };

  void add_predictions(std::span<const PredictedReflection> predictions, std::int64_t from, std::int64_t to);
  [[nodiscard]] std::int64_t end_of_first_block() const;
  void release_first_block(SweepPlan& plan);

  SweepPredictor predictor_;
  double step_deg_;
  std::int64_t room_bytes_;  // left in the cache
  std::deque<Kept> kept_;
  std::vector<std::pair<std::int64_t, PredictedReflection>>
      predictions_;  // with their ids; those that are not yet over
  std::int64_t next_id_{};
  std::size_t usual_spots_{};  // on a frame of the latest sector
  bool icy_{};
};

}  // namespace braggd
