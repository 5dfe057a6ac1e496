#pragma once

#include "model/experiment/bitmap.hpp"

namespace braggd {

/// Flagging the gaps between modules is optional, and they otherwise read 0. These are the gaps of the
/// DECTRIS layout that has this size, if none of their pixels has a count.
Bitmap empty_module_gaps(ImageSize size, const std::uint32_t* pixels);

}  // namespace braggd
