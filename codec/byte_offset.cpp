#include "codec/byte_offset.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "model/errors.hpp"

namespace braggd {
namespace {

/// The most negative value of each width announces the next width.
template <class Narrow, class... Wider>
std::int64_t take_difference(ByteSpan& source) {
  if (source.size() < sizeof(Narrow)) throw CorruptFrame("the byte-offset data end too soon");
  Narrow difference{};
  std::memcpy(&difference, source.data(), sizeof(Narrow));
  source = source.subspan(sizeof(Narrow));
  if constexpr (sizeof...(Wider) > 0) {
    if (difference == std::numeric_limits<Narrow>::min()) [[unlikely]] {
      return take_difference<Wider...>(source);
    }
  }
  return difference;
}

}  // namespace

void decode_byte_offset(ByteSpan source, std::span<std::uint32_t> pixels) {
  std::uint32_t value = 0;  // wraps, as the writers' 32-bit sums do
  for (std::size_t done = 0; done < pixels.size();) {
    // Nearly all differences are one byte, and a run of those needs no checks.
    const std::size_t most = std::min(source.size(), pixels.size() - done);
    const auto* escape =
        static_cast<const std::uint8_t*>(most == 0 ? nullptr : std::memchr(source.data(), 0x80, most));
    const std::size_t run = escape == nullptr ? most : escape - source.data();
#pragma GCC unroll 8
    for (std::size_t i = 0; i < run; ++i) pixels[done + i] = value += static_cast<std::int8_t>(source[i]);
    source = source.subspan(run);
    done += run;
    if (done == pixels.size()) break;
    pixels[done++] = value += static_cast<std::uint32_t>(
        take_difference<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(source));
  }
  for (std::uint32_t& pixel : pixels)
    pixel = static_cast<std::int32_t>(pixel) < 0 ? std::numeric_limits<std::uint32_t>::max() : pixel;
}

}  // namespace braggd
