#include "codec/bitshuffle.hpp"

#include <lz4.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "codec/bit_transpose.hpp"

namespace braggd {
namespace {

/// Transposes each byte position of the pixels separately and then combines them, because a SIMD register
/// holds more bytes than whole pixels.
template <class Pixel>
void unshuffle_groups(const std::uint8_t* planes, int groups, Pixel* __restrict pixels) {
  constexpr int groups_at_once = 128;  // makes `bytes` 1 KiB, so that it stays in the L1 cache
  std::array<std::uint8_t, 8 * groups_at_once> bytes;
  for (int first = 0; first < groups; first += groups_at_once, pixels += bytes.size()) {
    const int count = std::min(groups - first, groups_at_once);
    for (int byte = 0; byte < static_cast<int>(sizeof(Pixel)); ++byte) {
      const std::uint8_t* __restrict source = planes + 8 * byte * groups + first;
      for (int group = 0; group < count; ++group) {
        const PixelGroup<std::uint8_t> rows = unshuffle_group<std::uint8_t>(source, groups, group);
        for (int i = 0; i < 8; ++i) bytes[8 * group + i] = rows[i];
      }
      for (int i = 0; i < 8 * count; ++i)
        pixels[i] = (byte == 0 ? 0 : pixels[i]) | Pixel{bytes[i]} << (8 * byte);
    }
  }
}

template <class Pixel>
void shuffle_groups(const Pixel* __restrict pixels, int groups, std::uint8_t* __restrict planes) {
#pragma omp simd  // the planes do not overlap
  for (int group = 0; group < groups; ++group) {
    PixelGroup<Pixel> rows{};
    for (int i = 0; i < 8; ++i) rows[i] = pixels[8 * group + i];
    shuffle_group(rows, planes, groups, group);
  }
}

BRAGGD_VECTORISED void shuffle_block(ByteSpan pixels, int pixel_bytes, std::uint8_t* planes) {
  const int groups = static_cast<int>(pixels.size()) / (8 * pixel_bytes);
  with_pixel_type(pixel_bytes, [&]<class Pixel>(Pixel) {
    shuffle_groups(reinterpret_cast<const Pixel*>(pixels.data()), groups, planes);
  });
}

}  // namespace

BRAGGD_VECTORISED void unshuffle_block(ByteSpan planes, int pixel_bytes, std::uint8_t* pixels) {
  const int groups = static_cast<int>(planes.size()) / (8 * pixel_bytes);
  with_pixel_type(pixel_bytes, [&]<class Pixel>(Pixel) {
    unshuffle_groups(planes.data(), groups, reinterpret_cast<Pixel*>(pixels));
  });
}

std::vector<std::uint8_t> compress_bitshuffle_lz4(ByteSpan pixels, int pixel_bytes, std::size_t block_bytes) {
  constexpr int header_bytes = 12;  // the image's bytes in 64 bits, then a block's bytes in 32 bits
  constexpr int length_bytes = 4;   // the compressed length that precedes each block
  std::vector<std::uint8_t> chunk(header_bytes);
  boost::endian::store_big_u64(chunk.data(), pixels.size());
  boost::endian::store_big_u32(chunk.data() + 8, block_bytes);

  const int max_packed_bytes = LZ4_compressBound(static_cast<int>(block_bytes));
  std::vector<std::uint8_t> planes(block_bytes);
  std::vector<std::uint8_t> packed(length_bytes + max_packed_bytes);
  const std::size_t bytes_in_blocks = pixels.size() - pixels.size() % (std::size_t{8} * pixel_bytes);
  for (std::size_t done = 0; done < bytes_in_blocks; done += block_bytes) {
    const ByteSpan block = pixels.subspan(done, std::min(block_bytes, bytes_in_blocks - done));
    shuffle_block(block, pixel_bytes, planes.data());
    const int length = LZ4_compress_default(reinterpret_cast<const char*>(planes.data()),
                                            reinterpret_cast<char*>(packed.data() + length_bytes),
                                            static_cast<int>(block.size()), max_packed_bytes);
    boost::endian::store_big_u32(packed.data(), length);
    chunk.insert(chunk.end(), packed.begin(), packed.begin() + length_bytes + length);
  }
  // Pixels that do not fill a group of eight are stored uncompressed.
  const ByteSpan leftover = pixels.subspan(bytes_in_blocks);
  chunk.insert(chunk.end(), leftover.begin(), leftover.end());
  return chunk;
}

}  // namespace braggd
