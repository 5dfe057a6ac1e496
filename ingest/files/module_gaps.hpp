// Recognises the gaps between the modules of DECTRIS detectors.
#pragma once

#include "model/experiment/bitmap.hpp"

namespace braggd {

/// The module gaps of the DECTRIS layout that has this image size, provided that no gap pixel has a count.
/// Otherwise no pixel is set. A detector need not flag its gaps, and unflagged gaps read 0.
Bitmap empty_module_gaps(ImageSize size, const std::uint32_t* pixels);

}  // namespace braggd
