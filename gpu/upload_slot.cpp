#include "gpu/upload_slot.hpp"

#include <cstring>
#include <utility>

#include "codec/decode.hpp"
#include "model/errors.hpp"

namespace braggd::gpu {
namespace {

constexpr std::size_t alignment = 16;

/// The frame's blocks if the card can decode them; otherwise none.
std::vector<ChunkBlock> blocks_for_card(const Frame& frame) {
  if (frame.encoding != Encoding::bitshuffle_lz4 || !frame.fault.empty()) return {};
  std::vector<ChunkBlock> blocks = walk_chunk(frame);
  const auto fits = [](const ChunkBlock& block) {
    return block.target_bytes <= largest_card_block_bytes && block.source_bytes <= 2 * block.target_bytes;
  };
  return std::ranges::all_of(blocks, fits) ? blocks : std::vector<ChunkBlock>{};
}

std::size_t chunk_bytes(std::span<const ChunkBlock> blocks) {
  return blocks.back().source_offset + blocks.back().source_bytes;
}

template <class Action>
void catch_fault(std::string& fault, Action action) try {
  action();
} catch (const CorruptFrame& error) {
  fault = error.what();
}

}  // namespace

std::size_t UploadSlot::append(std::size_t bytes) {
  return std::exchange(used_bytes_, divide_up(used_bytes_ + bytes, alignment) * alignment);
}

void UploadSlot::add_compressed(const Frame& frame, std::span<const ChunkBlock> blocks, int image) {
  const std::size_t offset = append(chunk_bytes(blocks));
  std::memcpy(pinned_.data() + offset, frame.data.span.data(), chunk_bytes(blocks));
  for (ChunkBlock block : blocks) {
    block.source_offset += offset;
    tasks_.push_back({block, image});
    largest_block_bytes_ = std::max(largest_block_bytes_, block.target_bytes);
  }
}

std::vector<std::string> UploadSlot::fill(std::span<const Frame> frames) {
  const int count = static_cast<int>(frames.size());
  std::vector<std::string> faults(count);
  std::vector<std::vector<ChunkBlock>> blocks(count);
  std::size_t needed = alignment;
  for (int i = 0; i < count; ++i) {
    catch_fault(faults[i], [&] { blocks[i] = blocks_for_card(frames[i]); });
    needed += alignment + blocks[i].size() * sizeof(DecodeTask) +
              (blocks[i].empty() ? frames[i].format.bytes() : chunk_bytes(blocks[i]));
  }
  pinned_.reserve(needed);

  used_bytes_ = largest_block_bytes_ = 0;
  tasks_.clear();
  decoded_.clear();
  for (int i = 0; i < count; ++i) {
    if (!blocks[i].empty()) add_compressed(frames[i], blocks[i], i);
  }
  tasks_offset_ = append(tasks_.size() * sizeof(DecodeTask));
  std::ranges::copy(tasks_, reinterpret_cast<DecodeTask*>(pinned_.data() + tasks_offset_));
  compressed_bytes_ = used_bytes_;

  for (int i = 0; i < count; ++i) {
    if (!blocks[i].empty() || !faults[i].empty()) continue;
    decoded_.push_back({i, append(frames[i].format.bytes())});
    catch_fault(faults[i], [&] { braggd::decode(frames[i], pinned_.data() + decoded_.back().offset); });
  }
  return faults;
}

void UploadSlot::upload(const Batch& batch, const Stream& stream) {
  stream.upload<std::uint8_t>({pinned_.data(), compressed_bytes_}, card_);
  for (const auto [image, offset] : decoded_)
    stream.copy(pinned_.data() + offset, batch.format.bytes(), batch.pixels_of(image));
}

void UploadSlot::decode(const Batch& batch, const Stream& stream) const {
  launch_decode({card_.data(), reinterpret_cast<const DecodeTask*>(card_.data() + tasks_offset_),
                 static_cast<int>(tasks_.size()), static_cast<int>(largest_block_bytes_)},
                batch, stream);
}

}  // namespace braggd::gpu
