// The way of a frame through a lane: spots, then lattices, then intensities. Both back ends go this way.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "crystal/indexing/geometry_fit.hpp"
#include "crystal/spots/overloads.hpp"
#include "model/frame_result.hpp"
#include "model/spot_list.hpp"
#include "model/still.hpp"
#include "model/worker.hpp"

namespace braggd {

/// As they are stored, but with `first_reflection` counted from these.
struct FiledCrystals {
  std::vector<Still> stills;
  std::vector<Reflection> reflections;

  void append(const FiledCrystals& more);
};

/// What a frame adds to its series' model.
struct Lesson {
  bool analysed{};  // a frame that was not teaches nothing
  std::optional<Bitmap> invalid_pixels;
  std::vector<Spot> specks;  // that no lattice explains
  std::vector<std::uint32_t> background_bins;
  std::vector<SpotPlace> spots;
  IceRings ice_rings;
  int lattices{};
  bool searched_hit{};             // it is a hit, and was searched for lattices
  std::optional<Mat3> other_cell;  // the A matrix of its lattice, if that does not have the given cell
  std::optional<Mat3> standing;    // a rotation's strongest A matrix, as it stood in the middle of this frame
  OverloadCounts overloads;
  Frame frame;                     // if it is a rotation's, or a hit that is to be analysed again
  std::vector<Spot> shaped_spots;  // a rotation's
  FiledCrystals crystals;          // a still's
  std::optional<std::pair<CrystalSpots, PixelPosition>>
      strongest;  // its spots, and the beam centre that it had
  bool provisional{};
};

struct Analysis {
  FrameResult result;
  Lesson lesson;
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
