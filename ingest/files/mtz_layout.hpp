// Checks an MTZ file's structure before gemmi reads it.
#pragma once

#include "support/bytes.hpp"

namespace braggd {

/// Whether a file begins as an MTZ file does.
bool is_mtz_file(ByteSpan file);

/// Throws InputError unless the file's offsets and counts fit its size. gemmi trusts them without checking.
void check_mtz_layout(ByteSpan file);

}  // namespace braggd
