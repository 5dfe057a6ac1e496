// NeXus places things by chains of axes, each of which `depends_on` the one that carries it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ingest/files/hdf5.hpp"
#include "model/vector.hpp"

namespace braggd {

struct NexusAxis {
  bool is_rotation{};
  Vec3 vector;  // unit
  Vec3 offset_mm;
  double value{};  // at the first frame: radians or millimetres
  double step{};   // from one frame to the next
};

/// 0 for what is not a unit of length.
double millimetres_in(const std::string& units);

/// From the axis at `path`, which may be relative to `group`, to the one that rests on the floor.
/// Empty if a link is broken.
std::vector<NexusAxis> read_chain(const H5::Group& group, const std::string& path);

Vec3 move_point(std::span<const NexusAxis> chain, Vec3 point_mm);
Vec3 turn_vector(std::span<const NexusAxis> chain, Vec3 vector);

}  // namespace braggd
