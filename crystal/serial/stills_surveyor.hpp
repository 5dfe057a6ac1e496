#pragma once

#include "crystal/indexing/series_indexer.hpp"

namespace braggd {

/// Checks the header's geometry against a few of the best stills.
std::unique_ptr<SeriesIndexer> make_stills_surveyor(const Experiment& header);

}  // namespace braggd
