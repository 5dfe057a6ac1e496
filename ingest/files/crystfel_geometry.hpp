// Reads a CrystFEL geometry file. CrystFEL's laboratory frame is the same as NeXus's.
#pragma once

#include <string_view>

#include "model/experiment/detector_layout.hpp"

namespace braggd {

/// No other file is opened, so the layout's `masks` are not yet among its bad pixels. Throws InputError,
/// which names the panel.
DetectorLayout parse_crystfel_geometry(std::string_view text);

}  // namespace braggd
