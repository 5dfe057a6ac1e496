// The framing that HDF5 filters 32008 (bitshuffle) and 32004 (LZ4) and DECTRIS streams share:
// a 12-byte header, then blocks that each start with their compressed length.
#pragma once

#include <cstdint>
#include <vector>

#include "model/experiment/frame.hpp"

namespace braggd {

constexpr const char* damaged_block_fault = "a compressed block is damaged";

struct ChunkBlock {
  std::uint32_t source_offset{}, source_bytes{};  // in the chunk
  std::uint32_t target_offset{}, target_bytes{};  // in the image
  bool verbatim{};                                // neither compressed nor shuffled
};

/// Locates each block of a bitshuffled or `lz4` frame. Throws CorruptFrame unless the blocks lie inside the
/// chunk and cover the image exactly. If `copy` is given, it must be aligned to 16 bytes and have room for
/// the chunk, and the blocks are copied there on the way. Doing both in one pass is faster, because copying
/// brings the blocks' lengths into the CPU's cache.
std::vector<ChunkBlock> walk_chunk(const Frame& frame, std::uint8_t* copy = nullptr);

}  // namespace braggd
