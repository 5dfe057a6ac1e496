#include "pipeline/modes/sweep_planner.hpp"

#include <algorithm>
#include "crystal/numerics/quantile.hpp"
#include "crystal/rotation/sweep_tracker.hpp"

namespace braggd {

SweepPlanner::SweepPlanner(double step_rad, float polarisation, std::int64_t cache_bytes)
    : predictor_(step_rad, polarisation), step_deg_(std::fabs(degrees(step_rad))), room_bytes_(cache_bytes) {}

SweepPlan SweepPlanner::plan(SweepStep step) {
  for (RotationUpdate& each : step.frames) {
    room_bytes_ -= each.frame.stored_bytes();
    kept_.push_back({std::move(each.frame), std::move(each.spots)});
  }
  for (const Sector& sector : step.sectors) predict(sector, step.ice);
  if (step.best) predictor_.refine_sweep(step.best->first, step.best->second);
  return release(step.mask_is_rough, step.last);
}

void SweepPlanner::predict(const Sector& sector, IceRings ice) {
  constexpr double usual_spots_quantile = 0.75;  // above the median, since many frames may be blank
  std::vector<SpotsOnFrame> frames;
  for (const Kept& each : kept_) {
    if (each.frame.number >= sector.first_frame && each.frame.number < sector.end_frame)
      frames.push_back({each.frame.number, each.spots});
  }
  if (!sector.crystals.empty() && !frames.empty())
    usual_spots_ =
        quantile(frames, usual_spots_quantile, [](const SpotsOnFrame& each) { return each.spots.size(); });
  add_predictions(predictor_.predict(sector, frames, ice), sector.first_frame - predictor_.reach_frames(),
                  sector.end_frame);
}

void SweepPlanner::add_predictions(std::span<const PredictedReflection> predictions, std::int64_t from,
                                   std::int64_t to) {
  if (predictions.empty()) return;
  for (const PredictedReflection& prediction : predictions) predictions_.emplace_back(next_id_++, prediction);
  // A frame with less than a twelfth of the usual spots is blank: the shutter was closed, or the crystal was
  // out of the beam. It is left out, because it would give false zeros. The ratio is empirical, and a smaller
  // one would also discard frames that are only weak.
  constexpr std::size_t usual_to_blank_ratio = 12;
  for (Kept& each : kept_)
    each.predicted |= each.frame.number >= from && each.frame.number < to &&
                      each.spots.size() >= usual_spots_ / usual_to_blank_ratio;
}

std::int64_t SweepPlanner::end_of_first_block() const {
  // Larger blocks split fewer shoeboxes, but need more memory for decoded images and delay the live merge.
  constexpr double block_deg = 2;
  constexpr double max_block_frames = 8.0;
  constexpr double rounding_allowance = 0.01;  // frames; keeps a ratio of 3.9999 from becoming 3
  const auto frames = static_cast<std::int64_t>(
      std::clamp(block_deg / step_deg_ + rounding_allowance, 1.0, max_block_frames));
  return (kept_.front().frame.number / frames + 1) * frames;
}

void SweepPlanner::release_first_block(SweepPlan& plan) {
  const std::int64_t first = kept_.front().frame.number;
  PlannedBlock block{.end_frame = end_of_first_block()};
  for (; !kept_.empty() && kept_.front().frame.number < block.end_frame; kept_.pop_front()) {
    room_bytes_ += kept_.front().frame.stored_bytes();
    if (kept_.front().predicted) block.frames.push_back(std::move(kept_.front().frame));
    plan.frames_left_out += kept_.front().predicted ? 0 : 1;
  }
  std::erase_if(predictions_, [&](const auto& each) { return each.second.last + each.second.flank < first; });
  if (block.frames.empty()) return;
  block.ids.reserve(predictions_.size());
  block.predictions.reserve(predictions_.size());
  for (const auto& [id, prediction] : predictions_) {
    if (prediction.first - prediction.flank >= block.end_frame) continue;
    block.ids.push_back(id);
    block.predictions.push_back(prediction);
  }
  plan.blocks.push_back(std::move(block));
}

SweepPlan SweepPlanner::release(bool mask_is_rough, bool last) {
  if (last && !kept_.empty()) {
    const std::int64_t from = predictor_.settled_frame();
    add_predictions(predictor_.predict_rest(kept_.back().frame.number + 1), from,
                    from + 2 * predictor_.reach_frames());
  }
  // A block normally waits until the shadows are known and no later sector can add reflections to it. It goes
  // sooner if the series has ended, the cache has overflowed, or it is too old for a new sector to reach.
  const auto is_due = [&] {
    const double kept_deg =
        step_deg_ * static_cast<double>(kept_.back().frame.number - kept_.front().frame.number);
    return last || room_bytes_ < 0 || kept_deg > look_back_deg + 2 * widest_shoebox_reach_deg ||
           (!mask_is_rough && end_of_first_block() <= predictor_.settled_frame());
  };
  SweepPlan plan{.sweeps = predictor_.sweeps(), .split = predictor_.split(last)};
  while (!kept_.empty() && is_due()) release_first_block(plan);
  // A final empty block, which ends beyond every prediction, completes the reflections that the end of the
  // series cut short.
  if (last) plan.blocks.push_back({.end_frame = std::numeric_limits<std::int64_t>::max()});
  return plan;
}

}  // namespace braggd
