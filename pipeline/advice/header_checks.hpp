// What can be seen to be wrong with a header before any frame has come.
#pragma once

#include "model/experiment/detector_message.hpp"
#include "model/results/series.hpp"

namespace braggd {

/// One warning, with a sentence for each value that no beamline has. Most are slips of units.
std::optional<Advice> implausible_header_warning(const SeriesHeader& header, const SeriesInfo& series);

}  // namespace braggd
