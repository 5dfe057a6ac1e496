// What all the series of a pipeline share.
#pragma once

#include "model/series.hpp"
#include "pipeline/advice/grid_watcher.hpp"
#include "pipeline/reduction/groups.hpp"
#include "pipeline/series/frame_caches.hpp"

namespace braggd {

struct ReductionOptions {
  std::int64_t cache_bytes = std::int64_t{4096} << 20;  // for a series' frames that wait to be integrated
  bool live = true;                                     // merge while frames arrive, and not only at the end
  MakeStore make_store = make_memory_store;
  bool stills = true;  // or else each is indexed by itself, and none is kept
};

struct SeriesContext {
  int sources = 1;
  ReductionOptions reduction;
  std::int64_t most_held_bytes = std::int64_t{512} << 20;  // of the frames that wait for one absent frame
  std::function<void(SeriesEvent)> emit = [](const SeriesEvent&) {};
  Groups groups;
  RecentGrids grids;
  FrameCaches caches;
};

}  // namespace braggd
