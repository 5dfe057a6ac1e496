#include "pipeline/learning/indexing_watch.hpp"

#include "crystal/indexing/describe.hpp"
#include "pipeline/advice/warnings.hpp"

namespace braggd {
namespace {

constexpr std::size_t spots_of_a_strong_hit = 30;  // a correct header indexes nearly all such frames

/// How many hits are needed for a conclusion. A rotation's frames all show one crystal, so two suffice. Each
/// still shows a different crystal, and a few may fail by chance.
std::int64_t hits_to_judge_by(Mode mode) { return mode == Mode::rotation ? 2 : 8; }

}  // namespace

void IndexingWatch::add(const FrameUpdate& frame_update) {
  if (!frame_update.searched_hit) return;
  ++hits_;
  indexed_ += frame_update.lattices > 0 ? 1 : 0;
  if (frame_update.other_cell) other_cells_.add(*frame_update.other_cell);
  if (frame_update.lattices == 0 && !frame_update.other_cell &&
      frame_update.spots.size() >= spots_of_a_strong_hit)
    ++strong_failures_;
}

/// The cell that more than half of the hits share, if the given cell indexes almost none of them.
std::optional<KnownCrystal> IndexingWatch::other_cell(bool last) const {
  constexpr int hits_per_chance_fit = 10;  // a wrong cell may still index one hit in ten by chance
  if (hits_ < (last ? 1 : hits_to_judge_by(mode_)) || hits_per_chance_fit * indexed_ > hits_)
    return std::nullopt;
  const std::int64_t majority = hits_ / 2 + 1;
  const std::vector<CellCluster> forms = other_cells_.forms(majority);
  return forms.empty() ? std::nullopt : std::optional(forms.front().crystal());
}

void IndexingWatch::judge_cell(ModelUpdate& update, bool last) {
  Snapshot& snapshot = update.snapshot;
  // A wrong distance gives single frames another cell, until the sweep's geometry is found.
  if (!snapshot.tracked.empty()) return;
  if (const std::optional<KnownCrystal> other = snapshot.given_cell ? other_cell(last) : std::nullopt) {
    update.advice.push_back(cell_mismatch_warning(describe_cell(*other, {}), hits_, cell_is_hint_));
    snapshot.other_cell = other;
    if (cell_is_hint_) {
      snapshot.given_cell.reset();
      snapshot.other_cell.reset();
      cell_was_wrong_ = true;
    }
  }
}

void IndexingWatch::judge_failures(ModelUpdate& update, bool last) const {
  Snapshot& snapshot = update.snapshot;
  // Giving up costs data, so it needs twice the usual evidence.
  const bool enough_failures = strong_failures_ >= 2 * hits_to_judge_by(mode_);
  const bool most_hits_failed = 2 * strong_failures_ > hits_;
  // A grid scan is never given up, because its best crystal may come after many boxes of ice or debris.
  const bool is_hopeless = mode_ != Mode::grid && indexed_ == 0 && snapshot.tracked.empty() &&
                           !update.corrections && !cell_was_wrong_ && enough_failures && most_hits_failed;
  if (is_hopeless && !last) update.advice.push_back(hopeless_warning(strong_failures_));
  snapshot.searches_rarely = is_hopeless;
}

}  // namespace braggd
