// Joins the spots of consecutive rotation frames into three-dimensional spots.
#pragma once

#include <span>
#include <vector>

#include "model/experiment/spot_list.hpp"

namespace braggd {

/// Spots at the same position on consecutive frames become one spot, at their intensity-weighted centroid.
/// `frames` must be in order. Frames with no spots may be left out.
std::vector<SpotCentroid> join_spots(std::span<const FrameSpots> frames, const Goniometer& goniometer);

}  // namespace braggd
