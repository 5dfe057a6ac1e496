// What all the series of a pipeline share.
#pragma once

#include "model/results/series.hpp"
#include "pipeline/advice/grid_watcher.hpp"
#include "pipeline/merging/groups.hpp"
#include "pipeline/series/frame_caches.hpp"

namespace braggd {

struct SeriesContext {
  int sources = 1;
  ReductionOptions reduction;
  /// The model stops waiting for an absent frame once this many bytes of later frames are held up behind it.
  std::int64_t most_held_bytes = std::int64_t{512} << 20;
  std::function<void(SeriesEvent)> emit = [](const SeriesEvent&) {};
  Groups groups;
  RecentGrids grids;
  FrameCaches caches;
};

}  // namespace braggd
