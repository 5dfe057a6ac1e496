// NeXus's `depends_on` chains, and its units.
#pragma once

#include "ingest/files/axis_chain.hpp"
#include "ingest/files/hdf5.hpp"

namespace braggd {

/// 0 for what is not a unit of length.
double millimetres_in(const std::string& units);

/// The angles of the rotation at `path`, with those of the datasets beside it, such as `omega_end`.
ChainAxis read_angles(const H5::Group& group, const std::string& path);

/// From the axis at `path`, which may be relative to `group`. Empty if a link is broken.
std::vector<ChainAxis> read_chain(const H5::Group& group, const std::string& path);

}  // namespace braggd
