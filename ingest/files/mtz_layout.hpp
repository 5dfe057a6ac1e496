#pragma once

#include "support/bytes.hpp"

namespace braggd {

/// gemmi believes an MTZ file's offsets and counts. This throws InputError unless they fit the file.
void check_mtz_layout(ByteSpan file);

}  // namespace braggd
