#include "pipeline/checkpoints.hpp"

#include <algorithm>
#include <bit>

namespace braggd {
namespace {

constexpr std::int64_t checkpoint_spacing = 64;

/// Checkpoints are 0, 1, 2, 4 and so on up to the spacing, and then its multiples.
std::int64_t latest_checkpoint(std::int64_t frames) {
  if (frames < checkpoint_spacing)
    return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(frames)));
  return frames - frames % checkpoint_spacing;
}

std::shared_ptr<const Snapshot> with_mask(Snapshot snapshot, std::shared_ptr<const PixelMask> mask) {
  snapshot.mask = std::move(mask);
  return std::make_shared<const Snapshot>(std::move(snapshot));
}

}  // namespace

std::int64_t checkpoint_for(std::int64_t position) {
  return latest_checkpoint(std::max(position / 2, position - checkpoint_lag));
}

Checkpoints::Checkpoints(std::int64_t first_frame, Snapshot initial)
    : first_frame_(first_frame),
      current_(std::make_shared<const Snapshot>(std::move(initial))),
      snapshots_{{0, current_}} {}

void Checkpoints::set_initial_mask(std::shared_ptr<const PixelMask> mask) {
  current_ = with_mask(*current_, std::move(mask));
  for (auto& [checkpoint, snapshot] : snapshots_) snapshot = current_;
}

std::shared_ptr<const Snapshot> Checkpoints::snapshot_for(std::int64_t frame) const {
  const auto found = snapshots_.find(checkpoint_for(frame - first_frame_));
  return found == snapshots_.end() ? nullptr : found->second;
}

void Checkpoints::learn(std::int64_t frame, Lesson lesson) {
  early_.emplace(frame - first_frame_, std::move(lesson));
  while (const auto next = early_.extract(learnt_)) {
    apply(next.mapped());
    ++learnt_;
    if (latest_checkpoint(learnt_) == learnt_) snapshots_.emplace(learnt_, current_);
  }
  snapshots_.erase(snapshots_.begin(), snapshots_.lower_bound(checkpoint_for(learnt_)));
}

void Checkpoints::apply(const Lesson& lesson) {
  if (!lesson.invalid_pixels) return;
  const Bitmap& known = current_->mask->working;
  Bitmap working = Bitmap::cleared(known.size);
  std::ranges::transform(known.words, lesson.invalid_pixels->words, working.words.begin(),
                         [](std::uint32_t before, std::uint32_t invalid) { return before | ~invalid; });
  // An unchanged snapshot is kept, so that cards need not fetch it again.
  if (working == known) return;
  current_ = with_mask(
      *current_, std::make_shared<const PixelMask>(PixelMask{current_->mask->masked, std::move(working)}));
}

}  // namespace braggd
