// What a frame's result says of its pixels: its spots, its background and its radial profile.
#pragma once

#include <span>

#include "model/experiment/frame.hpp"
#include "model/results/frame_result.hpp"

namespace braggd {

/// Moves the spots into the result. Intensities are given in the unit of the frame's stored values.
void count_spots(const Frame& frame, FoundSpots& found, FrameResult& result);

RadialProfile radial_profile_of(const Frame& frame, std::span<const RadialSum> sums, RadialShells shells);

}  // namespace braggd
