// Gives each of a series' grids, or pairs of grids, exactly one decision, as soon as it can be made.
#pragma once

#include <deque>
#include <set>

#include "crystal/grid/grid_crystals.hpp"
#include "model/results/series.hpp"

namespace braggd {

/// One grid of a scan, with the spot counts of its boxes so far. Each box is one frame.
struct WatchedGrid {
  GridCounts counts;
  std::int64_t first_frame{};
  std::int64_t analysed{};  // boxes
  bool last_box_heard{}, decided{};
  std::optional<Clock::time_point> last_arrival;
};

/// Remembers the first grid of each recent scan, so that a later scan can pair with it.
class RecentGrids {
 public:
  void add(const SeriesInfo& series, std::shared_ptr<const WatchedGrid> grid);
  void forget(const std::string& id) {
    std::erase_if(grids_, [&](const auto& each) { return each.first.contains(id); });
  }
  /// Finds a grid by its series' id, tag or detector series id; null if there is none.
  [[nodiscard]] std::shared_ptr<const WatchedGrid> find(const std::string& name) const;

 private:
  std::deque<std::pair<std::set<std::string>, std::shared_ptr<const WatchedGrid>>> grids_;  // latest first
};

/// A stream that is `paused` has timed out, and may yet go on in a continuation.
enum class GridStream { running, silent, paused, ended };

class GridWatcher {
 public:
  GridWatcher(const SeriesInfo& series, RecentGrids& recent);

  /// One message for each `pair_with` setting that names no recent grid.
  [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }

  /// Notes that a frame has arrived, so that its grid's decision waits for the frame's result.
  void expect(std::int64_t frame);
  /// Call once for each frame's result, whether or not the frame was expected.
  void add(const FrameResult& frame);
  /// A decision is waiting for the results of the frames below the returned number.
  [[nodiscard]] std::int64_t awaited_below() const;

  /// Returns the decisions that are ready. At a pause, an unfinished grid is reported as inconclusive, but
  /// stays open for a later decision.
  std::vector<Advice> take_decisions(GridStream stream);
  /// Call when frames arrive again after a pause.
  void resume();

 private:
  /// One grid, or one pair of grids, that still needs its decision.
  struct PendingDecision {
    int index{};                                    // of its first grid, among the series' grids
    std::vector<std::shared_ptr<WatchedGrid>> own;  // this series' grids; empty if no grid was given
    std::shared_ptr<const WatchedGrid> earlier;     // a grid of another series, named by `pair_with`
    bool told_of_pause{};
  };

  [[nodiscard]] WatchedGrid* grid_of(std::int64_t frame) const;
  [[nodiscard]] bool is_ready(const PendingDecision& pending, GridStream stream) const;
  [[nodiscard]] static bool is_scanned(const PendingDecision& pending, bool silent);
  [[nodiscard]] Advice answer(const PendingDecision& pending) const;

  GridRule rule_;
  std::vector<PendingDecision> open_;
  std::set<std::int64_t> expected_;  // frames that have arrived but have no result yet
  std::vector<std::string> problems_;
};

}  // namespace braggd
