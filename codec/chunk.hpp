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

/// Where each block of a bitshuffled or `lz4` frame lies. The blocks are inside the chunk and
/// tile the image exactly; otherwise this throws CorruptFrame.
/// If `copy` is given, they are also copied there, which finds their lengths in the cache. It has room for
/// the chunk.
std::vector<ChunkBlock> walk_chunk(const Frame& frame, std::uint8_t* copy = nullptr);

}  // namespace braggd
