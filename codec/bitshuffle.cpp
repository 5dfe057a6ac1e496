#include "codec/bitshuffle.hpp"

#include <lz4.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "codec/bit_transpose.hpp"

namespace braggd {
namespace {

/// Each byte of the pixels is transposed on its own and merged afterwards: bytes fill a vector best.
template <class Pixel>
void unshuffle_groups(const std::uint8_t* planes, int groups, Pixel* __restrict pixels) {
  constexpr int groups_at_once = 128;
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
  std::vector<std::uint8_t> chunk(12);
  boost::endian::store_big_u64(chunk.data(), pixels.size());
  boost::endian::store_big_u32(chunk.data() + 8, block_bytes);

  const int room = LZ4_compressBound(static_cast<int>(block_bytes));
  std::vector<std::uint8_t> planes(block_bytes);
  std::vector<std::uint8_t> packed(4 + room);
  const std::size_t blocked = pixels.size() - pixels.size() % (std::size_t{8} * pixel_bytes);
  for (std::size_t done = 0; done < blocked; done += block_bytes) {
    const ByteSpan block = pixels.subspan(done, std::min(block_bytes, blocked - done));
    shuffle_block(block, pixel_bytes, planes.data());
    const int length = LZ4_compress_default(reinterpret_cast<const char*>(planes.data()),
                                            reinterpret_cast<char*>(packed.data() + 4),
                                            static_cast<int>(block.size()), room);
    boost::endian::store_big_u32(packed.data(), length);
    chunk.insert(chunk.end(), packed.begin(), packed.begin() + 4 + length);
  }
  const ByteSpan leftover = pixels.subspan(blocked);
  chunk.insert(chunk.end(), leftover.begin(), leftover.end());
  return chunk;
}

}  // namespace braggd
