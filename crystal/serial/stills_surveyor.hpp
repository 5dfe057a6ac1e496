// Finds a wrong beam centre, or other errors in the header's geometry, from the first stills of a series.
#pragma once

#include "crystal/indexing/series_indexer.hpp"

namespace braggd {

/// Checks the header's geometry against a few of the best stills.
std::unique_ptr<SeriesIndexer> make_stills_surveyor(const Experiment& header);

}  // namespace braggd
