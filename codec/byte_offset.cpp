#include "codec/byte_offset.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <string_view>

#include "support/errors.hpp"

namespace braggd {
namespace {

/// Consumes one difference between successive pixels. The most negative value of an integer type is an escape
/// code: the difference then follows in the next wider type.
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

/// Fills `sums` with the running sum of the differences, starting from `value`, and returns the last sum.
/// Sums wrap at 32 bits, as they do in the programs that write CBF files.
std::uint32_t add_up_differences(ByteSpan& source, std::uint32_t value, std::span<std::uint32_t> sums) {
  while (!sums.empty()) {
    // Nearly all differences are one byte long. Those before the next escape code, 0x80, need no checks.
    const std::string_view bytes(reinterpret_cast<const char*>(source.data()),
                                 std::min(source.size(), sums.size()));
    const std::size_t run = std::min(bytes.find('\x80'), bytes.size());
#pragma GCC unroll 8
    for (std::size_t i = 0; i < run; ++i) sums[i] = value += static_cast<std::int8_t>(bytes[i]);
    source = source.subspan(run);
    if (run == sums.size()) break;
    sums[run] = value += static_cast<std::uint32_t>(
        take_difference<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(source));
    sums = sums.subspan(run + 1);
  }
  return value;
}

}  // namespace

void decode_byte_offset(ByteSpan source, std::span<std::uint32_t> pixels) {
  // 8 KiB of pixels, so that they are still in the L1 cache when the negative ones are replaced.
  constexpr std::size_t pixels_per_part = 2048;
  std::uint32_t value = 0;
  for (std::size_t done = 0; done < pixels.size(); done += pixels_per_part) {
    const std::span<std::uint32_t> part =
        pixels.subspan(done, std::min(pixels_per_part, pixels.size() - done));
    value = add_up_differences(source, value, part);
    for (std::uint32_t& pixel : part)
      pixel = static_cast<std::int32_t>(pixel) < 0 ? std::numeric_limits<std::uint32_t>::max() : pixel;
  }
}

}  // namespace braggd
