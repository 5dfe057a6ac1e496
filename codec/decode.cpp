#include "codec/decode.hpp"

#include <fmt/format.h>
#include <lz4.h>

#include <zstd.h>
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "codec/bitshuffle.hpp"
#include "codec/byte_offset.hpp"
#include "codec/chunk.hpp"
#include "codec/lz4_block.hpp"
#include "codec/signed_pixels.hpp"
#include "codec/unread.hpp"
#include "support/errors.hpp"
#include "support/vector.hpp"

namespace braggd {
namespace {

/// A team (see support/portable.hpp) whose rank is beyond every copying loop. With it, `decode_lz4_block`
/// checks a block's tokens and copies nothing.
struct CheckOnlyTeam {
  static constexpr int size = 1;
  static int rank() { return std::numeric_limits<int>::max(); }
  static void sync() {}
  static bool any(bool /*holds*/) { return false; }
};

/// liblz4 accepts some invalid blocks, such as one with a match offset of 0. The GPU's decoder therefore
/// checks the block first, so that the CPU and the GPU agree on which frames are corrupt.
void decompress_lz4(ByteSpan source, std::uint8_t* target, std::size_t target_bytes) {
  const auto packed_length = static_cast<int>(source.size());
  const auto unpacked_length = static_cast<int>(target_bytes);
  if (!decode_lz4_block<CheckOnlyTeam>(source.data(), packed_length, target, unpacked_length) ||
      LZ4_decompress_safe(reinterpret_cast<const char*>(source.data()), reinterpret_cast<char*>(target),
                          packed_length, unpacked_length) != unpacked_length)
    throw CorruptFrame(damaged_block_fault);
}

void decompress_zstd(ByteSpan source, std::uint8_t* target, std::size_t target_bytes) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (ZSTD_decompressDCtx(context.get(), target, target_bytes, source.data(), source.size()) != target_bytes)
    throw CorruptFrame(damaged_block_fault);
}

void decode_chunk(const Frame& frame, std::uint8_t* pixels) {
  const auto decompress = frame.encoding == Encoding::bitshuffle_zstd ? decompress_zstd : decompress_lz4;
  std::vector<std::uint8_t> planes;
  for (const ChunkBlock& block : walk_chunk(frame)) {
    const ByteSpan source = frame.data.span.subspan(block.source_offset, block.source_bytes);
    std::uint8_t* target = pixels + block.target_offset;
    if (block.verbatim) {
      std::ranges::copy(source, target);
    } else if (frame.encoding == Encoding::lz4) {
      decompress(source, target, block.target_bytes);
    } else {
      planes.resize(block.target_bytes);
      decompress(source, planes.data(), block.target_bytes);
      unshuffle_block(planes, frame.format.pixel_bytes, target);
    }
  }
}

void copy_raw(const Frame& frame, std::uint8_t* pixels) {
  if (frame.data.span.size() != frame.format.bytes()) {
    throw CorruptFrame(fmt::format("there are {} bytes of pixels, but the image has {}",
                                   frame.data.span.size(), frame.format.bytes()));
  }
  std::ranges::copy(frame.data.span, pixels);
}

void decode_as_stored(const Frame& frame, std::uint8_t* pixels) {
  switch (frame.encoding) {
    case Encoding::raw: return copy_raw(frame, pixels);
    case Encoding::bitshuffle_lz4:
    case Encoding::bitshuffle_zstd:
    case Encoding::lz4: return decode_chunk(frame, pixels);
    case Encoding::bare_lz4: return decompress_lz4(frame.data.span, pixels, frame.format.bytes());
    case Encoding::byte_offset:
      return decode_byte_offset(frame.data.span,
                                {reinterpret_cast<std::uint32_t*>(pixels), frame.format.size.pixels()});
  }
}

BRAGGD_VECTORISED void remove_signs(ImageFormat format, std::uint8_t* pixels) {
  with_pixel_type(format.pixel_bytes, [&]<class Pixel>(Pixel) {
    for (Pixel& pixel : std::span(reinterpret_cast<Pixel*>(pixels), format.size.pixels()))
      pixel = without_sign(pixel, format);
  });
}

/// NaN becomes the lowest integer, which is a flag. A value that is too large becomes the highest, which is
/// an overload.
BRAGGD_VECTORISED void round_floats(std::span<std::uint32_t> pixels, float scale) {
  constexpr float limit = 2e9F;  // just inside the range of 32 bits
  constexpr std::uint32_t lowest = 1U << 31;
  for (std::uint32_t& pixel : pixels) {
    const float counts = std::rint(std::bit_cast<float>(pixel) * scale);
    const std::uint32_t beyond = counts > 0 ? lowest - 1 : lowest;
    pixel =
        std::fabs(counts) < limit ? static_cast<std::uint32_t>(static_cast<std::int32_t>(counts)) : beyond;
  }
}

/// Flags, overloads and negative values were not compressed, and stay as they are.
BRAGGD_VECTORISED void square_values(ImageFormat format, float scale, std::uint8_t* pixels) {
  const std::uint32_t overloaded = format.flags_overflow() ? format.all_ones() - 1 : format.all_ones() / 2;
  with_pixel_type(format.pixel_bytes, [&]<class Pixel>(Pixel) {
    for (Pixel& pixel : std::span(reinterpret_cast<Pixel*>(pixels), format.size.pixels())) {
      const double counts = std::rint(square(static_cast<double>(pixel) / scale));
      if (pixel < overloaded) pixel = static_cast<Pixel>(std::min<double>(counts, overloaded));
    }
  });
}

Frame taken_as_unsigned(Frame frame) {
  frame.format.negatives = Negatives::none;
  return frame;
}

}  // namespace

void decode(const Frame& frame, std::uint8_t* pixels) {
  if (!frame.fault.empty()) throw CorruptFrame(frame.fault);
  decode_as_stored(with_data(frame), pixels);
  if (frame.values == StoredValues::floats)
    round_floats({reinterpret_cast<std::uint32_t*>(pixels), frame.format.size.pixels()}, frame.value_scale);
  if (frame.values == StoredValues::square_roots) square_values(frame.format, frame.value_scale, pixels);
  if (frame.format.negatives != Negatives::none) remove_signs(frame.format, pixels);
}

std::vector<std::uint8_t> decode(const Frame& frame) {
  std::vector<std::uint8_t> pixels(frame.format.bytes());
  decode(frame, pixels.data());
  return pixels;
}

Frame to_bitshuffle_lz4(Frame frame) {
  const bool has_flags = frame.format.negatives == Negatives::flags;
  if (frame.encoding == Encoding::bitshuffle_lz4 && !has_flags && frame.values == StoredValues::counts)
    return frame;
  frame.data = share(compress_bitshuffle_lz4(decode(has_flags ? frame : taken_as_unsigned(frame)),
                                             frame.format.pixel_bytes));
  if (has_flags) frame.format.negatives = Negatives::none;
  frame.encoding = Encoding::bitshuffle_lz4;
  frame.values = StoredValues::counts;
  return frame;
}

DecodedMask decode_mask(const Frame& image) {
  constexpr std::uint32_t rejecting_bits = 0xFFFF;  // NXmx: the upper bits only inform
  const std::vector<std::uint8_t> bytes = decode(taken_as_unsigned(image));
  return with_pixel_type(image.format.pixel_bytes, [&]<class Pixel>(Pixel) {
    const auto* values = reinterpret_cast<const Pixel*>(bytes.data());
    const auto with_any_of = [&](std::uint32_t bits) {
      return Bitmap::where(image.format.size, [&](std::size_t i) { return (values[i] & bits) != 0; });
    };
    return DecodedMask{with_any_of(rejecting_bits), with_any_of(~rejecting_bits)};
  });
}

}  // namespace braggd
