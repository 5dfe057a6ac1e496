// The report's plots, by resolution and by frame.
#pragma once

#include <vector>

#include "model/results/finished.hpp"
#include "model/results/series.hpp"
#include "output/frame_trace.hpp"
#include "output/svg_plot.hpp"

namespace braggd {

std::vector<Plot> plots_by_resolution(const TableOne& table);

/// There are fewer plots if the series was not merged, or if its frames were analysed elsewhere.
std::vector<Plot> plots_by_frame(const SeriesReduced& reduced, const FrameTrace& frames);

}  // namespace braggd
