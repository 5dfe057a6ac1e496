// An image is far larger than the processor's caches, and shoeboxes lie all over it. Without these two
// helpers, integration spends much of its time waiting for memory.
#pragma once

#include <sys/mman.h>
#include <cstdint>
#include <memory>
#include <vector>

#include "model/experiment/pixel_box.hpp"
#include "support/bytes.hpp"

namespace braggd::cpu {

/// Sizes the buffer of an image, and asks for huge pages. With small pages, each row of a shoebox lies on a
/// page of its own, whose address the processor must look up.
inline void make_room(std::vector<std::uint8_t>& pixels, std::size_t bytes) {
  if (bytes > pixels.capacity()) {
    constexpr std::size_t page_bytes = 4096;
    pixels.clear();
    pixels.reserve(bytes);
    void* start = pixels.data();
    std::size_t rest = bytes;
    if (std::align(page_bytes, page_bytes, start, rest) != nullptr) madvise(start, rest, MADV_HUGEPAGE);
  }
  pixels.resize(bytes);
}

/// Starts fetching a box's pixels into the cache.
BRAGGD_INLINE void prefetch_box(const void* pixels, const ImageFormat& format, const PixelBox& wanted) {
  const PixelBox box = wanted.within(whole_image(format.size));
  const int first_byte = box.x0 * format.pixel_bytes, last_byte = box.x1 * format.pixel_bytes;
  for (int y = box.y0; y <= box.y1 && first_byte <= last_byte; ++y) {
    const auto* row = static_cast<const std::uint8_t*>(pixels) +
                      static_cast<std::size_t>(y) * format.size.width * format.pixel_bytes;
    for (int byte = first_byte; byte < last_byte; byte += int{cache_line_bytes})
      __builtin_prefetch(row + byte);
    __builtin_prefetch(row + last_byte);
  }
}

}  // namespace braggd::cpu
