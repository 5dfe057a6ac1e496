#pragma once

#include "ingest/files/hdf5.hpp"
#include "model/experiment/detector_message.hpp"

namespace braggd {

/// Everything but the frames' size, from an NXentry. What is missing is left unset.
SeriesHeader read_nxmx_header(const H5::Group& entry);

/// Or else they are flags.
bool negatives_are_noise(const H5::Group& entry, int pixel_bytes);

}  // namespace braggd
