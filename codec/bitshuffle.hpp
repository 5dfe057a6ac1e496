// Bitshuffle on the CPU: unshuffling a block that was read, and compressing a whole image.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/experiment/frame.hpp"

namespace braggd {

/// Turns one block's bit planes back into pixels. The block holds a multiple of eight pixels.
void unshuffle_block(ByteSpan planes, int pixel_bytes, std::uint8_t* pixels);

/// Compresses an image into a bitshuffle-LZ4 chunk (see chunk.hpp). `block_bytes` must hold a multiple of
/// eight pixels; its default is the bitshuffle library's.
std::vector<std::uint8_t> compress_bitshuffle_lz4(ByteSpan pixels, int pixel_bytes,
                                                  std::size_t block_bytes = 8192);

}  // namespace braggd
