// The decoder for the byte-offset compression of CBF files.
#pragma once

#include <cstdint>
#include <span>

#include "model/experiment/frame.hpp"

namespace braggd {

/// Negative pixels, which mark module gaps and bad pixels, become all ones, as in a detector's stream. Throws
/// CorruptFrame.
void decode_byte_offset(ByteSpan source, std::span<std::uint32_t> pixels);

}  // namespace braggd
