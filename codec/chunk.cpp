#include "codec/chunk.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <limits>

#include "support/errors.hpp"
#include "support/streaming_copy.hpp"
#include "support/vector.hpp"

namespace braggd {
namespace {

/// Reads through a chunk with bounds checks. If `copy` is not null, it also copies the chunk there.
class ChunkReader {
 public:
  ChunkReader(ByteSpan chunk, std::uint8_t* copy) : chunk_(chunk), copy_(copy) {}

  /// Steps over `bytes`, and returns where they start.
  std::uint32_t skip(std::size_t bytes) {
    if (bytes > chunk_.size() - position_) throw CorruptFrame("the compressed data end too soon");
    const auto start = static_cast<std::uint32_t>(position_);
    position_ += bytes;
    if (copy_ != nullptr && position_ > copied_) copy_ahead();
    return start;
  }
  std::uint32_t read_32() { return boost::endian::load_big_u32(chunk_.data() + skip(4)); }
  std::uint64_t read_64() { return boost::endian::load_big_u64(chunk_.data() + skip(8)); }

 private:
  void copy_ahead() {
    // Small enough that the copied bytes are still in the L2 cache when the reader reaches them.
    constexpr std::size_t lookahead_bytes = 128 << 10;
    const std::size_t end = std::min(divide_up(position_, lookahead_bytes) * lookahead_bytes, chunk_.size());
    streaming_copy(chunk_.data() + copied_, end - copied_, copy_ + copied_);
    copied_ = end;
  }

  ByteSpan chunk_;
  std::uint8_t* copy_;
  std::size_t position_{}, copied_{};
};

}  // namespace

std::vector<ChunkBlock> walk_chunk(const Frame& frame, std::uint8_t* copy) {
  if (frame.data.span.size() > std::numeric_limits<std::int32_t>::max()) {
    throw CorruptFrame("the compressed data exceed 2 GiB");
  }
  ChunkReader reader(frame.data.span, copy);
  const auto image_bytes = static_cast<std::uint32_t>(frame.format.bytes());
  if (const auto stated = reader.read_64(); stated != image_bytes) {
    throw CorruptFrame(fmt::format("the data unpack to {} bytes, but the image has {}", stated, image_bytes));
  }
  const bool shuffled = frame.encoding != Encoding::lz4;
  // Bitshuffle works on groups of eight pixels. Any pixels that are left over follow the blocks, verbatim.
  const std::uint32_t group_bytes = shuffled ? 8 * frame.format.pixel_bytes : 1;
  const std::uint32_t block_bytes = reader.read_32();
  if (block_bytes == 0 || block_bytes % group_bytes != 0) {
    throw CorruptFrame(fmt::format("{} bytes is not a possible block size", block_bytes));
  }

  std::vector<ChunkBlock> blocks;
  const std::uint32_t leftover = image_bytes % group_bytes;
  const std::uint32_t bytes_in_blocks = image_bytes - leftover;
  // Each block starts with a 4-byte length, which bounds the memory that a corrupt header can claim.
  blocks.reserve(std::min<std::size_t>(bytes_in_blocks / block_bytes, frame.data.span.size() / 4) + 2);
  for (std::uint32_t done = 0; done < bytes_in_blocks; done += blocks.back().target_bytes) {
    const std::uint32_t source_bytes = reader.read_32();
    const std::uint32_t target_bytes = std::min(block_bytes, bytes_in_blocks - done);
    blocks.push_back({.source_offset = reader.skip(source_bytes),
                      .source_bytes = source_bytes,
                      .target_offset = done,
                      .target_bytes = target_bytes,
                      .verbatim = !shuffled && source_bytes == target_bytes});
  }
  if (leftover > 0) {
    blocks.push_back({.source_offset = reader.skip(leftover),
                      .source_bytes = leftover,
                      .target_offset = bytes_in_blocks,
                      .target_bytes = leftover,
                      .verbatim = true});
  }
  return blocks;
}

}  // namespace braggd
