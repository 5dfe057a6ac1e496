#include "pipeline/advice/grid_watcher.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace braggd {
namespace {

/// A grid counts as scanned once this fraction of its boxes is analysed. A few lost frames then do not block
/// a decision, and are unlikely to hide a crystal.
constexpr double enough_boxes = 0.95;

double share_analysed(const WatchedGrid& each) {
  return static_cast<double>(each.analysed) / static_cast<double>(each.counts.grid.boxes());
}
std::int64_t end_frame(const WatchedGrid& each) { return each.first_frame + each.counts.grid.boxes(); }

bool are_paired(const Grid& first, const Grid& second) {
  return first.omega_deg && second.omega_deg && first.omega_deg != second.omega_deg;
}

}  // namespace

void RecentGrids::add(const SeriesInfo& series, std::shared_ptr<const WatchedGrid> grid) {
  constexpr std::size_t most_remembered = 32;  // grids; the two of a pair are usually consecutive
  std::set names{series.id, series.settings.tag.value_or(series.id)};
  if (series.detector_series_id) names.insert(std::to_string(*series.detector_series_id));
  grids_.emplace_front(std::move(names), std::move(grid));
  if (grids_.size() > most_remembered) grids_.pop_back();
}

std::shared_ptr<const WatchedGrid> RecentGrids::find(const std::string& name) const {
  const auto found =
      std::ranges::find_if(grids_, [&](const auto& each) { return each.first.contains(name); });
  return found == grids_.end() ? nullptr : found->second;
}

GridWatcher::GridWatcher(const SeriesInfo& series, RecentGrids& recent)
    : rule_{series.settings.threshold(Threshold::grid_min_spots),
            series.settings.threshold(Threshold::grid_share),
            series.settings.ranks_by_quality.value_or(false)} {
  if (series.revised) recent.forget(series.id);  // or it could pair with its own earlier grid
  if (!series.settings.grid) open_.emplace_back();
  std::int64_t first_frame = 0;
  for (int index = 0; const Grid& grid : series.settings.grid.value_or(Grids{})) {
    const PendingDecision* before = open_.empty() ? nullptr : &open_.back();
    if (before == nullptr || before->earlier || before->own.size() == 2 ||
        !are_paired(before->own.front()->counts.grid, grid)) {
      open_.push_back({index, {}, grid.pair_with ? recent.find(*grid.pair_with) : nullptr});
      if (grid.pair_with && !open_.back().earlier)
        problems_.push_back("grid: pair_with: no recent grid scan is called " + *grid.pair_with);
    }
    open_.back().own.push_back(
        std::make_shared<WatchedGrid>(WatchedGrid{{grid, std::vector(grid.boxes(), -1)}, first_frame}));
    first_frame += grid.boxes();
    ++index;
  }
  // A series that was joined late makes no decision for the grids that were over before its first frame.
  std::erase_if(open_, [&](const PendingDecision& each) {
    return !each.own.empty() && end_frame(*each.own.back()) <= series.first_frame;
  });
  if (!open_.empty() && !open_.front().own.empty()) recent.add(series, open_.front().own.front());
}

WatchedGrid* GridWatcher::grid_of(std::int64_t frame) const {
  for (const PendingDecision& pending : open_) {
    for (const std::shared_ptr<WatchedGrid>& grid : pending.own) {
      if (frame >= grid->first_frame && frame < end_frame(*grid)) return grid.get();
    }
  }
  return nullptr;
}

void GridWatcher::expect(std::int64_t frame) {
  if (WatchedGrid* grid = grid_of(frame)) {
    expected_.insert(frame);
    grid->last_box_heard |= frame + 1 == end_frame(*grid);
  }
}

void GridWatcher::add(const FrameResult& frame) {
  expected_.erase(frame.number);
  WatchedGrid* grid = grid_of(frame.number);
  if (grid == nullptr) return;
  grid->last_box_heard |= frame.number + 1 == end_frame(*grid);
  if (frame.status != FrameStatus::ok || frame.blinded) return;
  const std::int64_t number = grid->counts.grid.box_of(frame.number - grid->first_frame);
  grid->counts.spots[number] = frame.crystal_spots();
  if (const std::optional<GridBox> box = grid_box_of(frame)) grid->counts.boxes[number] = *box;
  grid->last_arrival = std::max(grid->last_arrival, std::optional(frame.arrival));
  ++grid->analysed;
}

std::int64_t GridWatcher::awaited_below() const {
  std::int64_t limit = 0;
  for (const PendingDecision& each : open_) {
    if (!each.own.empty() && each.own.back()->last_box_heard) limit = end_frame(*each.own.back());
  }
  return limit;
}

bool GridWatcher::is_scanned(const PendingDecision& pending, bool silent) {
  const auto is_nearly_done = [](const auto& each) { return share_analysed(*each) >= enough_boxes; };
  return pending.own.back()->last_box_heard || (silent && std::ranges::all_of(pending.own, is_nearly_done));
}

bool GridWatcher::is_ready(const PendingDecision& pending, GridStream stream) const {
  const bool closed = stream >= GridStream::paused;
  if (pending.own.empty()) return closed;
  if (!expected_.empty() && *expected_.begin() < end_frame(*pending.own.back())) return false;
  if (pending.earlier && !pending.earlier->decided && stream == GridStream::running) return false;
  return closed || is_scanned(pending, stream == GridStream::silent);
}

Advice GridWatcher::answer(const PendingDecision& pending) const {
  Advice advice{.code = "inconclusive",
                .text = "The grid's size was never given.",
                .figures = {{"grid_index", pending.index}},
                .crystals = std::vector<GridCrystal>{}};
  if (pending.own.empty()) return advice;
  const WatchedGrid& first = pending.earlier ? *pending.earlier : *pending.own.front();
  const WatchedGrid& second = *pending.own.back();
  advice.last_arrival = second.last_arrival;
  const double analysed = advice.figures["analysed"] =
      std::min(share_analysed(first), share_analysed(second));
  const auto found =
      &first == &second ? crystals_in(first.counts, rule_) : crystals_in(first.counts, second.counts, rule_);
  if (found && !found->empty()) {
    advice.code = "centre_here";
    advice.crystals = found;
    advice.text = fmt::format(
        "{} is centred on box {:.1f}.",
        found->size() == 1 ? "The crystal" : fmt::format("The best of {} crystals", found->size()),
        fmt::join(found->front().centre_of_mass, ", "));
  } else if (!found) {
    advice.text = "The two grids are too large to be combined.";
  } else if (!crystals_in(first.counts, rule_).empty() || !crystals_in(second.counts, rule_).empty()) {
    advice.text = "The two grids do not show a crystal in the same column.";
  } else if (analysed < enough_boxes) {
    advice.text = fmt::format("No crystal shows, but only {:.0f} % of the boxes were analysed.",
                              std::floor(100 * analysed));
  } else {
    advice.code = "no_crystal";
    advice.text = fmt::format("No box has {} spots that are not ice.", rule_.min_spots);
  }
  return advice;
}

std::vector<Advice> GridWatcher::take_decisions(GridStream stream) {
  std::vector<Advice> decisions;
  for (auto pending = open_.begin(); pending != open_.end();) {
    if (pending->told_of_pause || !is_ready(*pending, stream)) {
      ++pending;
      continue;
    }
    Advice& decision = decisions.emplace_back(answer(*pending));
    if (stream == GridStream::paused && !pending->own.empty() && !is_scanned(*pending, /*silent=*/true)) {
      decision.code = "inconclusive";
      decision.text =
          "The frames stopped before the grid was finished. If they go on, a decision will follow.";
      pending->told_of_pause = true;
    } else {
      for (const std::shared_ptr<WatchedGrid>& grid : pending->own) grid->decided = true;
      pending = open_.erase(pending);
    }
  }
  return decisions;
}

void GridWatcher::resume() {
  for (PendingDecision& pending : open_) pending.told_of_pause = false;
}

}  // namespace braggd
