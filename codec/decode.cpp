#include "codec/decode.hpp"

#include <fmt/core.h>
#include <lz4.h>

#include <algorithm>

#include "codec/bitshuffle.hpp"
#include "codec/byte_offset.hpp"
#include "codec/chunk.hpp"
#include "model/errors.hpp"

namespace braggd {
namespace {

void decompress(ByteSpan source, std::uint8_t* target, std::uint32_t target_bytes) {
  const int written =
      LZ4_decompress_safe(reinterpret_cast<const char*>(source.data()), reinterpret_cast<char*>(target),
                          static_cast<int>(source.size()), static_cast<int>(target_bytes));
  if (written != static_cast<int>(target_bytes)) throw CorruptFrame(damaged_block_fault);
}

void decode_chunk(const Frame& frame, std::uint8_t* pixels) {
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

}  // namespace

void decode(const Frame& frame, std::uint8_t* pixels) {
  if (!frame.fault.empty()) throw CorruptFrame(frame.fault);
  switch (frame.encoding) {
    case Encoding::raw: return copy_raw(frame, pixels);
    case Encoding::bitshuffle_lz4:
    case Encoding::lz4: return decode_chunk(frame, pixels);
    case Encoding::byte_offset:
      return decode_byte_offset(frame.data.span,
                                {reinterpret_cast<std::uint32_t*>(pixels), frame.format.size.pixels()});
  }
}

std::vector<std::uint8_t> decode(const Frame& frame) {
  std::vector<std::uint8_t> pixels(frame.format.bytes());
  decode(frame, pixels.data());
  return pixels;
}

Frame to_bitshuffle_lz4(Frame frame) {
  if (frame.encoding == Encoding::bitshuffle_lz4) return frame;
  frame.data = share(compress_bitshuffle_lz4(decode(frame), frame.format.pixel_bytes));
  frame.encoding = Encoding::bitshuffle_lz4;
  return frame;
}

Bitmap decode_mask(const Frame& image) {
  constexpr std::uint32_t rejecting_bits = 0xFFFF;  // the upper ones only inform, as of virtual pixels
  const std::vector<std::uint8_t> bytes = decode(image);
  return with_pixel_type(image.format.pixel_bytes, [&]<class Pixel>(Pixel) {
    const auto* values = reinterpret_cast<const Pixel*>(bytes.data());
    return Bitmap::where(image.format.size, [&](std::size_t i) { return (values[i] & rejecting_bits) != 0; });
  });
}

}  // namespace braggd
