// NeXus and imgCIF position the sample and the detector by chains of rotation and translation axes. Each axis
// depends on the axis that carries it.
#pragma once

#include <span>

#include "model/experiment/detector_message.hpp"

namespace braggd {

/// One axis of a chain, in the NeXus laboratory frame.
struct ChainAxis {
  bool is_rotation{};
  Vec3 vector;  // a unit vector
  Vec3 offset_mm;
  double value{};  // at the first frame: radians or millimetres
  double step{};   // from one frame to the next; if `starts` is given, only whether it is 0 matters
  std::vector<double> starts;   // the value at each frame's start, if the file lists them
  std::optional<double> width;  // how far the axis moves during a frame, if the file says
};

/// No instrument has this many axes, so a chain that reaches this length is taken to be circular.
constexpr std::size_t longest_chain = 64;

/// Applies a chain's rotations, translations and offsets to a point. A chain runs from the axis that holds
/// the sample or detector to the axis that rests on the floor.
Vec3 move_point(std::span<const ChainAxis> chain, Vec3 point_mm);
/// Applies only a chain's rotations.
Vec3 rotate_by_chain(std::span<const ChainAxis> chain, Vec3 vector);

/// Sets the header's rotation axis, angles and mount from the scan axis. That is the innermost rotation axis
/// that moves, or the outermost if none moves. Returns false if the chain has no rotation axis.
bool take_scan_axis(std::span<const ChainAxis> goniometer, SeriesHeader& header);

}  // namespace braggd
