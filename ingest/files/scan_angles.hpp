// From the angle at which each frame starts to a scan: one sweep, or wedges with gaps between them.
#pragma once

#include <span>

#include "model/experiment/detector_message.hpp"

namespace braggd {

/// The shorter way round, so that 359° to 0° is one degree.
double turn_rad(double from_rad, double to_rad);

/// `width_rad` is how far the axis turns during a frame, if the file says. If all frames start at one angle,
/// the header's oscillation stays as it is.
void take_scan_angles(std::span<const double> starts_rad, std::optional<double> width_rad,
                      SeriesHeader& header);

}  // namespace braggd
