// Copies bytes that this processor will not read again, such as those bound for a GPU.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "support/bytes.hpp"

namespace braggd {

/// Writes past the caches, which std::memcpy does only for far larger copies than a frame's. `to` must be
/// aligned to 16 bytes, and is best aligned to a cache line.
inline void streaming_copy(const std::uint8_t* from, std::size_t bytes, std::uint8_t* to) {
#ifdef __SSE2__
  // A processor prefetches within each page, so reading several pages in turn keeps more loads under way.
  constexpr std::size_t page_bytes = 4096, step_bytes = 4 * page_bytes, ahead_bytes = 4 * cache_line_bytes;
  for (; bytes >= step_bytes; from += step_bytes, to += step_bytes, bytes -= step_bytes) {
    for (std::size_t in_page = 0; in_page < page_bytes; in_page += cache_line_bytes) {
      for (std::size_t line = in_page; line < step_bytes; line += page_bytes) {
        __builtin_prefetch(from + std::min(line + ahead_bytes, bytes));
        for (std::size_t i = line; i < line + cache_line_bytes; i += sizeof(__m128i))
          _mm_stream_si128(reinterpret_cast<__m128i*>(to + i),
                           _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i)));
      }
    }
  }
  _mm_sfence();
#endif
  std::memcpy(to, from, bytes);
}

}  // namespace braggd
