// The analysis of a frame on a lane: spot finding, indexing and integration. It is the same for GPU and CPU.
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

/// A frame with at least this many spots, not counting ice, is a hit. Fewer spots can be noise or hot pixels.
constexpr int spots_for_a_hit = 10;

/// While a series does not index, only one frame in this many is searched for lattices. That saves most of
/// the time of failed searches, and still notices when the series begins to index.
constexpr int searched_one_in = 16;

/// Calls `done` exactly once for each frame, in order, as soon as that frame is finished.
void analyse(std::span<const Frame> batch, const Snapshot& snapshot, Lane& lane,
             const std::function<void(Analysis)>& done, Shed shed = Shed::nothing);

/// The type of `analyse`. A benchmark substitutes its own function, to time the host's work alone.
using Analyse = std::function<decltype(analyse)>;

}  // namespace braggd
