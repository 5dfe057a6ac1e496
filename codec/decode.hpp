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

/// The same frame as a stream carries it: in bitshuffle-LZ4, and with no negative flags. Throws CorruptFrame.
Frame to_bitshuffle_lz4(Frame frame);

/// The pixels that a NeXus or DECTRIS mask image rejects. Throws CorruptFrame.
Bitmap decode_mask(const Frame& image);

/// The pixels that a mask marks with its upper bits alone, as at the edges of chips. They are used, but may
/// hold a flag where others would hold an overflow.
Bitmap decode_annotations(const Frame& image);

}  // namespace braggd
