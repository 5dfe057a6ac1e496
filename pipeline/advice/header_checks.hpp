// Checks a header for implausible values, before any frame has arrived.
#pragma once

#include "model/experiment/detector_message.hpp"
#include "model/results/series.hpp"

namespace braggd {

/// Returns one warning, with a sentence for each value that no beamline would have. Most such values are in
/// the wrong unit.
std::optional<Advice> implausible_header_warning(const SeriesHeader& header, const SeriesInfo& series);

}  // namespace braggd
