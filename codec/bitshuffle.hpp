#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/experiment/frame.hpp"

namespace braggd {

/// Undoes the transpose of one block, whose size is a multiple of eight pixels.
void unshuffle_block(ByteSpan planes, int pixel_bytes, std::uint8_t* pixels);

/// A whole bitshuffle-LZ4 chunk. `block_bytes` is a multiple of eight pixels.
std::vector<std::uint8_t> compress_bitshuffle_lz4(ByteSpan pixels, int pixel_bytes,
                                                  std::size_t block_bytes = 8192);

}  // namespace braggd
