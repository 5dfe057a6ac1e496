// Draws the density round the highest peaks, for the report and the web page.
#pragma once

#include <string>

#include "model/results/first_map.hpp"

namespace braggd {

/// One row of three views for each map that has a peak. The picture needs no style sheet.
std::string density_svg(const FirstMap& map);

}  // namespace braggd
