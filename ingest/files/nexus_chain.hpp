// NeXus's `depends_on` chains, and its units.
#pragma once

#include "ingest/files/axis_chain.hpp"
#include "ingest/files/hdf5.hpp"

namespace braggd {

/// The number of millimetres in one of `units`; 0 if that is not a unit of length.
double millimetres_in(const std::string& units);

/// Reads the angles of the rotation axis at `path`, and the frame width from sibling datasets such as
/// `omega_end`. The axis' direction is left unset.
ChainAxis read_angles(const H5::Group& group, const std::string& path);

/// The chain that begins with the axis at `path`, which may be relative to `group`. Empty if a link is
/// broken.
std::vector<ChainAxis> read_chain(const H5::Group& group, const std::string& path);

}  // namespace braggd
