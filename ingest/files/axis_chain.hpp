// NeXus and imgCIF place things by chains of axes, each of which depends on the one that carries it.
#pragma once

#include <span>

#include "model/experiment/detector_message.hpp"

namespace braggd {

/// In the NeXus frame.
struct ChainAxis {
  bool is_rotation{};
  Vec3 vector;  // unit
  Vec3 offset_mm;
  double value{};  // at the first frame: radians or millimetres
  double step{};   // from one frame to the next; with `starts`, it says only whether the axis moves
  std::vector<double> starts;   // of every frame, if the file lists them
  std::optional<double> width;  // how far it moves during a frame, if the file says
};

/// Beyond this, a chain is a loop.
constexpr std::size_t longest_chain = 64;

/// Chains run from the axis that holds the thing to the one that rests on the floor.
Vec3 move_point(std::span<const ChainAxis> chain, Vec3 point_mm);
Vec3 turn_vector(std::span<const ChainAxis> chain, Vec3 vector);

/// Takes the axis that turns, or else the one that carries the others. False if the chain has no rotation.
bool take_scan_axis(std::span<const ChainAxis> goniometer, SeriesHeader& header);

}  // namespace braggd
