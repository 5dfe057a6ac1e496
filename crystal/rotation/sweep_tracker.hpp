// The indexer of a rotation series.
#pragma once

#include "crystal/indexing/series_indexer.hpp"

namespace braggd {

/// Once the tracker has found the lattice, it goes back over at most this much of the earlier rotation. The
/// limit bounds how many frames' spots are held until then.
constexpr double look_back_deg = 90;

/// Finds a turning crystal's lattice within its first degrees, and follows it.
std::unique_ptr<SeriesIndexer> make_sweep_tracker(const Experiment& header);

}  // namespace braggd
