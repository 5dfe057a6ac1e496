#pragma once

#include <string_view>

#include "model/experiment/detector_message.hpp"

namespace braggd {

/// Puts the geometry of a full imgCIF header in the place of whatever `header` has. The text ends before
/// the binary section. What it leaves out or gets wrong stays as it was.
void read_imgcif(std::string_view text, SeriesHeader& header);

}  // namespace braggd
