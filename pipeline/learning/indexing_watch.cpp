#include "pipeline/learning/indexing_watch.hpp"

#include "crystal/indexing/describe.hpp"
#include "pipeline/advice/warnings.hpp"

namespace braggd {
namespace {

constexpr std::size_t spots_of_a_strong_hit = 30;  // a right header indexes nearly all such frames

/// A rotation's frames are of one crystal. Each still is another, and a few may be unlucky.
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

/// The cell of most hits, if the given one indexes almost none.
std::optional<KnownCrystal> IndexingWatch::other_cell(bool last) const {
  if (hits_ < (last ? 1 : hits_to_judge_by(mode_)) || 10 * indexed_ > hits_) return std::nullopt;
  const std::vector<CellCluster> forms = other_cells_.forms(hits_ / 2 + 1);
  return forms.empty() ? std::nullopt : std::optional(forms.front().crystal());
}

std::vector<Advice> IndexingWatch::conclude(Snapshot& snapshot, bool last) {
  std::vector<Advice> advice;
  if (const std::optional<KnownCrystal> other = snapshot.given_cell ? other_cell(last) : std::nullopt) {
    advice.push_back(cell_mismatch_warning(describe_cell(*other, {}), hits_, cell_is_hint_));
    snapshot.other_cell = other;
    if (cell_is_hint_) {
      snapshot.given_cell.reset();
      snapshot.other_cell.reset();
      cell_was_wrong_ = true;
    }
  }
  // A grid's best crystal may come after many boxes of ice or clutter, and its frames are not analysed again.
  const bool is_hopeless = mode_ != Mode::grid && indexed_ == 0 && snapshot.tracked.empty() &&
                           !cell_was_wrong_ && strong_failures_ >= 2 * hits_to_judge_by(mode_) &&
                           2 * strong_failures_ > hits_;
  if (is_hopeless && !last) advice.push_back(hopeless_warning(strong_failures_));
  snapshot.searches_rarely = is_hopeless;
  return advice;
}

}  // namespace braggd
