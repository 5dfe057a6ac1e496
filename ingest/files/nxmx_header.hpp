// Reads the description of an experiment from an NXmx master file.
#pragma once

#include "ingest/files/hdf5.hpp"
#include "model/experiment/detector_message.hpp"

namespace braggd {

/// Reads everything but the image size from an NXentry. Whatever the file lacks is left unset.
SeriesHeader read_nxmx_header(const H5::Group& entry);

/// True if negative pixels are read-out noise, as from a JUNGFRAU; false if they are flags, as from a
/// PILATUS.
bool negatives_are_noise(const H5::Group& entry, const Frame& image);

}  // namespace braggd
