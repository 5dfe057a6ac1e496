// Decoding a whole frame on the CPU, whatever its encoding.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/experiment/bitmap.hpp"
#include "model/experiment/frame.hpp"

namespace braggd {

/// `pixels` has room for `frame.format.bytes()`, aligned for the pixel type. Throws CorruptFrame.
void decode(const Frame& frame, std::uint8_t* pixels);
std::vector<std::uint8_t> decode(const Frame& frame);

/// Re-encodes a frame as a detector's stream carries it: in bitshuffle-LZ4, with any negative flag values
/// turned into all ones. Throws CorruptFrame.
Frame to_bitshuffle_lz4(Frame frame);

/// The two kinds of pixel that a detector's mask marks.
struct DecodedMask {
  Bitmap rejected;  // any of the low 16 bits is set
  /// Any upper bit is set, as at the edges of chips. Such a pixel is used, but all ones there may be a flag
  /// and not an overload.
  Bitmap annotated;
};

/// Throws CorruptFrame.
DecodedMask decode_mask(const Frame& image);

}  // namespace braggd
