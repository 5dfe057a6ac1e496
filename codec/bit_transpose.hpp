// Bitshuffle's transpose (Masui et al. 2015), eight pixels at a time. In a shuffled block, plane p
// holds bit p of every pixel, and byte `group` of a plane belongs to pixels 8 * group and up.
#pragma once

#include <array>
#include <cstdint>

#include "support/portable.hpp"

namespace braggd {

template <class Pixel>
using PixelGroup = std::array<Pixel, 8>;

/// Exchanges the off-diagonal `Step` x `Step` squares of bits, in every byte of the rows at once.
template <int Step, class Pixel>
BRAGGD_HD void exchange_bits(PixelGroup<Pixel>& rows, std::uint32_t mask) {
  for (int pair = 0; pair < 4; ++pair) {
    const int row = pair / Step * 2 * Step + pair % Step;
    const auto differing_bits = static_cast<Pixel>(((rows[row] >> Step) ^ rows[row + Step]) & mask);
    rows[row + Step] ^= differing_bits;
    rows[row] ^= static_cast<Pixel>(differing_bits << Step);
  }
}

/// Transposes the 8 x 8 matrix of bits in each byte position. Applying it twice restores the rows.
template <class Pixel>
BRAGGD_HD void transpose_bits(PixelGroup<Pixel>& rows) {
  exchange_bits<1>(rows, 0x55555555U);
  exchange_bits<2>(rows, 0x33333333U);
  exchange_bits<4>(rows, 0x0F0F0F0FU);
}

/// Reads the eight pixels of `group` out of a block's bit planes, each of which is `plane_bytes` long.
template <class Pixel>
BRAGGD_HD PixelGroup<Pixel> unshuffle_group(const std::uint8_t* planes, int plane_bytes, int group) {
  PixelGroup<Pixel> rows{};
  for (int byte = 0; byte < static_cast<int>(sizeof(Pixel)); ++byte) {
    for (int bit = 0; bit < 8; ++bit) {
      rows[bit] |= static_cast<Pixel>(Pixel{planes[(8 * byte + bit) * plane_bytes + group]} << (8 * byte));
    }
  }
  transpose_bits(rows);
  return rows;
}

/// The inverse of `unshuffle_group`.
template <class Pixel>
void shuffle_group(PixelGroup<Pixel> rows, std::uint8_t* planes, int plane_bytes, int group) {
  transpose_bits(rows);
  for (int byte = 0; byte < static_cast<int>(sizeof(Pixel)); ++byte) {
    for (int bit = 0; bit < 8; ++bit) {
      planes[(8 * byte + bit) * plane_bytes + group] = static_cast<std::uint8_t>(rows[bit] >> (8 * byte));
    }
  }
}

}  // namespace braggd
