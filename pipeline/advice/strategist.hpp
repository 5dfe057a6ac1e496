// Gathers what a series' first frames show, and turns it into the decision `strategy`.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "crystal/spots/overloads.hpp"
#include "crystal/strategy/strategy.hpp"
#include "model/results/series.hpp"

namespace braggd {

/// Screening shots get a strategy unless their settings decline it, and a sweep gets one on request.
inline bool wants_strategy(const SeriesInfo& series) {
  return series.mode == Mode::rotation &&
         series.settings.wants_strategy.value_or(series.settings.wedges.has_value());
}

class Strategist {
 public:
  Strategist(std::shared_ptr<const SeriesInfo> series, MergeOptions merging)
      : series_(std::move(series)), merging_(std::move(merging)) {}

  /// Frames may come in any order.
  void add(const std::shared_ptr<const FrameResult>& frame);
  /// Call with each step of the model, which has then learnt from the frames below `end_frame`.
  void learn(const Snapshot& snapshot, std::span<const Lattice> lattices, std::int64_t end_frame, bool last);

  [[nodiscard]] bool is_ready() const { return screening_.has_value(); }
  /// Returns the work, which needs no lock. Call it once, when the strategist is ready. `earlier` has the
  /// data of the group.
  std::function<std::vector<Advice>()> take_work(std::vector<Dataset> earlier);

 private:
  std::shared_ptr<const SeriesInfo> series_;
  MergeOptions merging_;
  std::map<std::int64_t, std::shared_ptr<const FrameResult>>
      indexed_;  // the first frames that have a lattice
  std::optional<Screening> screening_;
  OverloadCounts overloads_;
  bool has_enough_{}, shots_disagree_{}, has_tested_axis_{};
};

}  // namespace braggd
