// The warnings that the refined geometry and the beam raise.
#pragma once

#include <vector>

#include "crystal/indexing/fractional_spots.hpp"
#include "crystal/indexing/list_indexer.hpp"
#include "model/results/series.hpp"

namespace braggd {

/// Warns of each header value that the refined geometry contradicts: the axis, beam centre and distance.
std::vector<Advice> header_warnings(const Experiment& header, const RefinedExperiment& refined);

Advice harmonic_warning(const Harmonic& harmonic);

}  // namespace braggd
