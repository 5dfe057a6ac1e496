#pragma once

#include <span>
#include <vector>

#include "model/experiment/spot_list.hpp"

namespace braggd {

/// Joins spots that lie at one place on neighbouring frames into one, at their centre of intensity.
/// `frames` are in order; those with no spots may be left out.
std::vector<SpotPlace> join_spots(std::span<const FrameSpots> frames, const Goniometer& goniometer);

}  // namespace braggd
