#include "gpu/upload_slot.hpp"

#include <cstring>
#include <utility>

#include "codec/decode.hpp"
#include "codec/unread.hpp"
#include "support/streaming_copy.hpp"

namespace braggd::gpu {
namespace {

/// LZ4 expands data only slightly at worst, so a block of over twice its decoded size is left to the host.
bool fits_the_gpu(const ChunkBlock& block) {
  return block.target_bytes <= largest_gpu_block_bytes && block.source_bytes <= 2 * block.target_bytes;
}

template <class Action>
void catch_fault(std::string& fault, Action action) try {
  action();
} catch (const CorruptFrame& error) {
  fault = error.what();
}

}  // namespace

/// Claims `bytes` of the pinned buffer and returns their offset. A full buffer grows by at least half.
std::size_t UploadSlot::append(std::size_t bytes) {
  const std::size_t end = divide_up(used_bytes_ + bytes, cache_line_bytes) * cache_line_bytes;
  if (end > pinned_.size()) {
    StagingBuffer<std::uint8_t> larger(std::max(end, pinned_.size() * 3 / 2));
    std::memcpy(larger.data(), pinned_.data(), used_bytes_);
    pinned_ = std::move(larger);
  }
  return std::exchange(used_bytes_, end);
}

bool UploadSlot::add_kept(const Frame& frame, int image) {
  const auto* kept = dynamic_cast<const KeptFrame*>(frame.device_copy.get());
  if (kept == nullptr || kept->store != store_.get()) return false;
  of_kept_frames_.emplace_back(kept->work).image_shift += image;
  return true;
}

std::vector<ChunkBlock> UploadSlot::stage_chunk(const Frame& frame, std::size_t offset) {
  std::uint8_t* const target = pinned_.data() + offset;
  if (!frame.unread.file) return walk_chunk(frame, target);
  read_into(target, frame.unread);
  return walk_chunk(
      {.format = frame.format, .encoding = frame.encoding, .data = {ByteSpan(target, frame.unread.size)}});
}

/// Returns false if the frame must be decoded on the host.
bool UploadSlot::add_compressed(const Frame& frame, int image) {
  if (!frame.fault.empty()) throw CorruptFrame(frame.fault);
  const std::size_t bytes = frame.stored_bytes();
  if (frame.encoding != Encoding::bitshuffle_lz4 || frame.values != StoredValues::counts ||
      bytes > 2 * frame.format.bytes())
    return false;
  const std::size_t offset = append(bytes);
  const std::vector<ChunkBlock> blocks = stage_chunk(frame, offset);
  if (!std::ranges::all_of(blocks, fits_the_gpu)) {
    used_bytes_ = offset;
    return false;
  }
  for (ChunkBlock block : blocks) {
    block.source_offset += offset;
    tasks_.push_back({block, image});
    largest_block_bytes_ = std::max(largest_block_bytes_, block.target_bytes);
  }
  return true;
}

void UploadSlot::add_decoded(const Frame& frame, int image) {
  const std::size_t offset = append(frame.format.bytes());
  braggd::decode(frame, pinned_.data() + offset);
  decoded_.push_back({image, offset});
}

std::vector<std::string> UploadSlot::fill(std::span<const Frame> frames) {
  const GpuHealth::Call suspended = GpuHealth::suspend_call();
  used_bytes_ = largest_block_bytes_ = 0;
  piece_.reset();
  of_kept_frames_.clear();
  tasks_.clear();
  decoded_.clear();
  std::vector<std::string> faults(frames.size());
  std::vector<int> for_the_host;
  for (int i = 0; i < std::ssize(frames); ++i) {
    catch_fault(faults[i], [&] {
      if (!add_kept(frames[i], i) && !add_compressed(frames[i], i)) for_the_host.push_back(i);
    });
  }
  tasks_offset_ = append(tasks_.size() * sizeof(DecodeTask));
  std::ranges::copy(tasks_, reinterpret_cast<DecodeTask*>(pinned_.data() + tasks_offset_));
  compressed_bytes_ = used_bytes_;

  for (const int i : for_the_host) catch_fault(faults[i], [&] { add_decoded(frames[i], i); });
  return faults;
}

void UploadSlot::keep() {
  if (!tasks_.empty()) piece_ = store_->take(compressed_bytes_);
}

void UploadSlot::upload(const Batch& batch, const Stream& stream) {
  if (!piece_) gpu_copy_.reserve(compressed_bytes_);
  if (!tasks_.empty())
    stream.copy(pinned_.data(), compressed_bytes_, piece_ ? piece_.get() : gpu_copy_.data());
  for (const auto [image, offset] : decoded_)
    stream.copy(pinned_.data() + offset, batch.format.bytes(), batch.pixels_of(image));
}

DecodeWork UploadSlot::uploaded_work() const {
  const std::uint8_t* const uploaded = piece_ ? piece_.get() : gpu_copy_.data();
  return {uploaded, reinterpret_cast<const DecodeTask*>(uploaded + tasks_offset_),
          static_cast<int>(tasks_.size()), static_cast<int>(largest_block_bytes_)};
}

void UploadSlot::decode(const Batch& batch, const Stream& stream) const {
  launch_decode(uploaded_work(), batch, stream);
  for (const DecodeWork& work : of_kept_frames_) launch_decode(work, batch, stream);
}

std::shared_ptr<const DeviceCopy> UploadSlot::copy_of(int image) const {
  const auto own = std::ranges::equal_range(tasks_, image, {}, &DecodeTask::image);
  if (!piece_ || own.empty()) return nullptr;
  auto kept = std::make_shared<KeptFrame>();
  kept->store = store_.get();
  kept->piece = piece_;
  kept->work = uploaded_work();
  kept->work.tasks += own.begin() - tasks_.begin();
  kept->work.task_count = static_cast<int>(own.size());
  kept->work.image_shift = -image;
  return kept;
}

}  // namespace braggd::gpu
