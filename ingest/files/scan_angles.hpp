// Works out from each frame's starting angle whether a scan is one sweep, or wedges with gaps between them.
#pragma once

#include <span>

#include "model/experiment/detector_message.hpp"

namespace braggd {

/// The signed rotation from one angle to another, the shorter way round: from 359° to 0° is +1°.
double angle_change_rad(double from_rad, double to_rad);

/// Whether an axis turns from frame to frame. The encoder of one that stands still may jitter.
bool is_scanned(std::span<const double> starts_rad);

/// Sets the header's starting angle and oscillation, and its wedges if the angles have gaps. `width_rad` is
/// how far the axis turns during a frame, if the file says. If all frames start at the same angle, the
/// header's oscillation is left unchanged.
void take_scan_angles(std::span<const double> starts_rad, std::optional<double> width_rad,
                      SeriesHeader& header);

}  // namespace braggd
