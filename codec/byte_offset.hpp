#pragma once

#include <cstdint>
#include <span>

#include "model/experiment/frame.hpp"

namespace braggd {

/// CBF's byte-offset compression. Negative pixels (gaps and bad ones) become all ones, as in a
/// detector stream. Throws CorruptFrame.
void decode_byte_offset(ByteSpan source, std::span<std::uint32_t> pixels);

}  // namespace braggd
