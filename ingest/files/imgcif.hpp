// The geometry in a full imgCIF header.
#pragma once

#include <string_view>

#include "model/experiment/detector_message.hpp"

namespace braggd {

/// Overrides the geometry in `header` with that of a full imgCIF header. `text` ends before the binary
/// section. A detector or goniometer whose chain of axes is absent or broken overrides nothing.
void read_imgcif(std::string_view text, SeriesHeader& header);

}  // namespace braggd
