// A detector frame as it arrives: still compressed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "support/bytes.hpp"
#include "support/clock.hpp"
#include "support/interface.hpp"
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

/// What negative pixels mean. Decoding makes images unsigned: it turns flags into all ones, and keeps noise
/// by adding the format's `zero_level` to every pixel.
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
  /// The decoded value of a pixel with no counts. It is far above any read noise, and leaves most of the 16
  /// bits that the spot finder has for a background.
  [[nodiscard]] BRAGGD_HD std::uint32_t zero_level() const {
    constexpr std::uint32_t of_one_byte = 64, of_wider_pixels = 4096;
    if (negatives != Negatives::noise) return 0;
    return pixel_bytes == 1 ? of_one_byte : of_wider_pixels;
  }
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

/// What a frame's stored values are. Decoding turns them into counts, with the frame's `value_scale`.
enum class StoredValues {
  counts,
  floats,        // 32-bit; the counts are the values times the scale, rounded to signed integers
  square_roots,  // the values are the counts' square roots times the scale, as Jungfraujoch can send them
};

/// Floats are decoded to this many counts for each photon. Rounding then adds a noise of only 0.02 photons.
constexpr float counts_per_float_photon = 16;

class OpenFile;

/// Where a frame's bytes lie, if they have yet to be read. A GPU's lane reads them straight into pinned
/// memory.
struct UnreadBytes {
  std::shared_ptr<const OpenFile> file;  // null if they have been read
  std::int64_t offset{}, size{};
};

/// A frame's bytes as a back end keeps them on its device, so that they need not be sent there again.
class DeviceCopy : public Interface {};

struct Frame {
  std::int64_t number{};
  ImageFormat format;
  Encoding encoding{};
  SharedBytes data;
  std::string fault;  // why its pixels could not be read; empty if they could
  Clock::time_point arrival;
  StoredValues values{};
  float value_scale = 1;
  float wavelength_ratio = 1;  // of this shot's wavelength to the series'
  UnreadBytes unread;          // in place of `data`
  std::shared_ptr<const DeviceCopy> device_copy;

  [[nodiscard]] std::int64_t stored_bytes() const {
    return unread.file ? unread.size : std::ssize(data.span);
  }
};

}  // namespace braggd
