// Gives each of a series' grids, or pairs of grids, exactly one decision, as soon as it can be made.
#pragma once

#include <deque>
#include <set>

#include "crystal/grid/grid_crystals.hpp"
#include "model/results/series.hpp"

namespace braggd {

struct WatchedGrid {
  GridCounts counts;
  std::int64_t first_frame{};
  std::int64_t analysed{};
  bool last_box_heard{}, decided{};
  std::optional<Clock::time_point> last_arrival;
};

/// The first grids of the latest scans, for later ones to pair with.
class RecentGrids {
 public:
  void add(const SeriesInfo& series, std::shared_ptr<const WatchedGrid> grid);
  void forget(const std::string& id) {
    std::erase_if(grids_, [&](const auto& each) { return each.first.contains(id); });
  }
  /// By its series' id, tag or detector's id; null if there is none.
  [[nodiscard]] std::shared_ptr<const WatchedGrid> find(const std::string& name) const;

 private:
  std::deque<std::pair<std::set<std::string>, std::shared_ptr<const WatchedGrid>>> grids_;  // latest first
};

/// A stream that is `paused` has timed out, and may yet go on in a continuation.
enum class GridStream { running, silent, paused, ended };

class GridWatcher {
 public:
  GridWatcher(const SeriesInfo& series, RecentGrids& recent);

  /// Why a `pair_with` is not used, for each that is not.
  [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }

  void expect(std::int64_t frame);
  /// Once for each frame, whether or not it was expected.
  void add(const FrameResult& frame);
  /// Decisions are waiting for the results of the frames below this one.
  [[nodiscard]] std::int64_t awaited_below() const;

  /// Those that can now be made. At a pause, an unfinished grid is called inconclusive, and stays open.
  std::vector<Advice> take_decisions(GridStream stream);
  /// The frames go on after a pause.
  void resume();

 private:
  struct Question {
    int index{};  // of its first grid in this series
    std::vector<std::shared_ptr<WatchedGrid>> own;
    std::shared_ptr<const WatchedGrid> earlier;  // of another series
    bool told_of_pause{};
  };

  [[nodiscard]] WatchedGrid* grid_of(std::int64_t frame) const;
  [[nodiscard]] bool is_ready(const Question& question, GridStream stream) const;
  [[nodiscard]] static bool is_scanned(const Question& question, bool silent);
  [[nodiscard]] Advice answer(const Question& question) const;

  GridRule rule_;
  std::vector<Question> open_;
  std::set<std::int64_t> expected_;
  std::vector<std::string> problems_;
};

}  // namespace braggd
