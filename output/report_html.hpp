// The report for people: one HTML file, with no scripts, that loads nothing.
#pragma once

#include <string>

#include "model/results/series.hpp"
#include "output/frame_trace.hpp"
#include "output/provenance.hpp"

namespace braggd {

/// `summary` is that of a series or of `braggd merge`. Data that were not merged get a report too.
std::string report_html(const Json& summary, const SeriesReduced& reduced, const FrameTrace& frames,
                        const Provenance& provenance);

}  // namespace braggd
