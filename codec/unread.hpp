// Reads the bytes of a frame that has only been located in its file.
#pragma once

#include <memory>
#include <utility>

#include "model/experiment/frame.hpp"
#include "support/errors.hpp"
#include "support/open_file.hpp"

namespace braggd {

constexpr const char* unreadable_chunk = "the image's chunk cannot be read";

/// Gives a frame `bytes` of data, which the caller must write. Unlike a vector's, they are not cleared first.
inline std::uint8_t* allocate_data(Frame& frame, std::size_t bytes) {
  std::uint8_t* const data = std::allocator<std::uint8_t>().allocate(bytes);
  const auto release = [bytes](std::uint8_t* own) { std::allocator<std::uint8_t>().deallocate(own, bytes); };
  frame.data = {{data, bytes}, std::shared_ptr<const void>(data, release)};
  return data;
}

/// Throws CorruptFrame.
inline void read_into(std::uint8_t* target, const UnreadBytes& unread) try {
  unread.file->read(unread.offset, std::as_writable_bytes(std::span(target, unread.size)));
} catch (const std::system_error&) {
  throw CorruptFrame(unreadable_chunk);
}

/// Throws CorruptFrame.
inline Frame with_data(Frame frame) {
  if (const UnreadBytes unread = std::exchange(frame.unread, {}); unread.file)
    read_into(allocate_data(frame, unread.size), unread);
  return frame;
}

}  // namespace braggd
