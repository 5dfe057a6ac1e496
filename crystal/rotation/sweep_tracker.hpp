#pragma once

#include "crystal/indexing/series_indexer.hpp"

namespace braggd {

/// Once the tracker has found the lattice, it goes back over this much of the rotation before.
constexpr double look_back_deg = 90;

/// Finds a turning crystal's lattice within its first degrees, and follows it.
std::unique_ptr<SeriesIndexer> make_sweep_tracker(const Experiment& header);

}  // namespace braggd
