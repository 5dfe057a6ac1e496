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

/// The pixels that a NeXus or DECTRIS mask image rejects. Throws CorruptFrame.
Bitmap decode_mask(const Frame& image);

/// The pixels for which a mask image sets any of the upper 16 bits, as it does at the edges of chips. Those
/// bits do not reject a pixel, but such a pixel may hold a flag value without having overflowed.
Bitmap decode_annotated_pixels(const Frame& image);

}  // namespace braggd
