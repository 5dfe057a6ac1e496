#include "pipeline/learning/checkpoints.hpp"

#include <algorithm>
#include <bit>

namespace braggd {
namespace {

/// Checkpoints are 0, 1, 2, 4 and so on up to the spacing, and then its multiples.
std::int64_t latest_checkpoint(std::int64_t frames, std::int64_t spacing) {
  if (frames < spacing) return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(frames)));
  return frames - frames % spacing;
}

std::shared_ptr<const Snapshot> with_mask(Snapshot snapshot, std::shared_ptr<const PixelMask> mask) {
  snapshot.mask = std::move(mask);
  return std::make_shared<const Snapshot>(std::move(snapshot));
}

}  // namespace

std::int64_t checkpoint_for(std::int64_t position, std::int64_t spacing, std::int64_t first_lag) {
  const std::int64_t early = std::max<std::int64_t>(std::min(position - first_lag, position / 2), 0);
  return latest_checkpoint(std::max(early, position - checkpoint_lag), spacing);
}

std::int64_t first_checkpoint_lag(const SeriesInfo& series) {
  constexpr std::int64_t long_run_frames = 5000;  // the lag is then a few percent of the run
  const bool is_long = series.frames_expected.value_or(0) - series.first_frame >= long_run_frames;
  return series.mode == Mode::stills && is_long ? checkpoint_lag / 2 : 0;
}

std::int64_t checkpoint_spacing(double step_rad) {
  // Closer checkpoints follow a slipping crystal better, but each costs one step of the model, and the steps
  // cannot run in parallel.
  constexpr double widest_deg = 3.2;  // 32 frames of 0.1 degrees
  constexpr double rounding_allowance_deg = 1e-3;
  constexpr std::int64_t widest_frames = 64;
  std::int64_t spacing = widest_frames;
  while (spacing > 1 &&
         static_cast<double>(spacing) * std::fabs(degrees(step_rad)) > widest_deg + rounding_allowance_deg)
    spacing /= 2;
  return spacing;
}

Checkpoints::Checkpoints(std::int64_t first_frame, Snapshot initial, std::int64_t first_lag)
    : first_frame_(first_frame),
      spacing_(checkpoint_spacing(initial.goniometer.step_rad)),
      first_lag_(first_lag),
      current_(std::make_shared<const Snapshot>(std::move(initial))),
      snapshots_{{0, current_}} {}

void Checkpoints::set_initial_mask(std::shared_ptr<const PixelMask> mask) {
  current_ = with_mask(*current_, std::move(mask));
  for (auto& [checkpoint, snapshot] : snapshots_) snapshot = current_;
}

std::shared_ptr<const Snapshot> Checkpoints::snapshot_for(std::int64_t frame) const {
  const auto found = snapshots_.find(checkpoint_for(frame - first_frame_, spacing_, first_lag_));
  return found == snapshots_.end() ? nullptr : found->second;
}

void Checkpoints::learn(std::int64_t frame, FrameUpdate frame_update) {
  frame_updates_.emplace(frame - first_frame_, std::move(frame_update));
  while (frame_updates_.contains(learnt_)) ++learnt_;
  snapshots_.erase(snapshots_.begin(), snapshots_.lower_bound(checkpoint_for(learnt_, spacing_, first_lag_)));
}

std::optional<ModelJob> Checkpoints::take_job(bool all_in) {
  // The next checkpoint: the steps double from 1 until they reach the spacing.
  const std::int64_t next = taken_ + std::clamp<std::int64_t>(taken_, 1, spacing_);
  if (job_running_ || last_taken_ || (learnt_ < next && !all_in)) return std::nullopt;
  job_running_ = true;
  last_taken_ = learnt_ < next;
  ModelJob job{current_, {}, last_taken_};
  for (; taken_ < std::min(next, learnt_); ++taken_)
    job.frame_updates.push_back(std::move(frame_updates_.extract(taken_).mapped()));
  return job;
}

void Checkpoints::publish(Snapshot snapshot) {
  if (!snapshot.mask) snapshot.mask = current_->mask;  // the first image may have come while the job ran
  current_ = std::make_shared<const Snapshot>(std::move(snapshot));
  snapshots_.emplace(taken_, current_);
  job_running_ = false;
}

}  // namespace braggd
