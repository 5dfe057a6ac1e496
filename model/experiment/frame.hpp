// A detector frame as it arrives: still compressed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "support/bytes.hpp"
#include "support/clock.hpp"
#include "support/portable.hpp"

namespace braggd {

struct ImageSize {
  int width{}, height{};
  bool operator==(const ImageSize&) const = default;

  [[nodiscard]] BRAGGD_HD std::size_t pixels() const { return static_cast<std::size_t>(width) * height; }
};

/// About seven times the pixels of the largest detector. A larger image is refused before memory is
/// allocated.
constexpr std::int64_t max_image_pixels = std::int64_t{1} << 27;
constexpr std::int64_t max_image_edge = 32768;

constexpr bool is_plausible_size(std::int64_t width, std::int64_t height) {
  return width > 0 && height > 0 && width <= max_image_edge && height <= max_image_edge &&
         width * height <= max_image_pixels;
}

/// Frame numbers are below this limit, which is 14 hours at 2 kHz.
constexpr std::int64_t max_series_frames = 100000000;

/// What negative pixels mean. Decoding turns flags into all ones and noise into 0, so that images are
/// unsigned.
enum class Negatives {
  none,
  flags,  // as from a PILATUS
  noise,  // as from a JUNGFRAU, whose one flag is the lowest value
};

/// Pixels are little-endian, and stored row by row.
struct ImageFormat {
  ImageSize size;
  int pixel_bytes{};  // 1, 2 or 4
  Negatives negatives{};
  bool operator==(const ImageFormat&) const = default;

  [[nodiscard]] BRAGGD_HD std::size_t bytes() const { return size.pixels() * pixel_bytes; }
  [[nodiscard]] BRAGGD_HD std::uint32_t all_ones() const { return 0xFFFFFFFFU >> (32 - 8 * pixel_bytes); }
  /// Whether a pixel that overflows reads as a flag. Unsigned pixels do, whereas signed pixels stop at their
  /// highest value.
  [[nodiscard]] BRAGGD_HD bool flags_overflow() const { return negatives == Negatives::none; }
};

/// Calls `function` with a zero of the pixel type.
template <class Function>
decltype(auto) with_pixel_type(int pixel_bytes, Function&& function) {
  if (pixel_bytes == 1) return function(std::uint8_t{});
  if (pixel_bytes == 2) return function(std::uint16_t{});
  return function(std::uint32_t{});
}

/// `lz4` and both bitshuffle encodings have a header and blocks. Stream1's `bare_lz4` is a single block.
enum class Encoding { raw, bitshuffle_lz4, bitshuffle_zstd, lz4, bare_lz4, byte_offset };

struct Frame {
  std::int64_t number{};
  ImageFormat format;
  Encoding encoding{};
  SharedBytes data;
  std::string fault;  // why its pixels could not be read; empty if they could
  Clock::time_point arrival;
};

}  // namespace braggd
