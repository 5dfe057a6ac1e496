// The way of a frame through a lane: spots, then lattices, then intensities. Both back ends go this way.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "model/backend/worker.hpp"
#include "model/results/frame_result.hpp"
#include "pipeline/frames/frame_update.hpp"

namespace braggd {

struct Analysis {
  FrameResult result;
  FrameUpdate frame_update;
};

inline Analysis not_analysed(const Frame& frame, FrameStatus status, std::string why) {
  return {{.number = frame.number, .status = status, .fault = std::move(why), .arrival = frame.arrival}};
}

/// A frame with this many spots, ice aside, is a hit.
constexpr int spots_for_a_hit = 10;

/// How rarely frames are searched for lattices while none can be found.
constexpr int searched_one_in = 16;

/// Calls `done` exactly once for each frame, in order, as soon as that frame is finished.
void analyse(std::span<const Frame> batch, const Snapshot& snapshot, Lane& lane,
             const std::function<void(Analysis)>& done, Shed shed = Shed::nothing);

/// What stands in for that when the host is timed by itself.
using Analyse = std::function<decltype(analyse)>;

}  // namespace braggd
