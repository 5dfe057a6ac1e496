// DECTRIS's Stream2, in which each message is one CBOR map.
#pragma once

#include <cstdint>
#include <vector>

#include "model/experiment/detector_message.hpp"

namespace braggd {

/// Reads one message. A frame shares the message's bytes. If an image message has a frame number but
/// unreadable pixels, the frame is returned with a `fault`. Any other unreadable message throws InputError.
/// The result is empty for a type of message that braggd does not use. If `channel` is empty, the first
/// channel is read.
std::optional<DetectorMessage> read_stream2(const SharedBytes& bytes, const std::string& channel = "");

/// A frame with a `fault` goes out with no pixels.
std::vector<std::uint8_t> write_stream2(const DetectorMessage& message);

/// The CBOR tags that Stream2 uses. `compressed` is DECTRIS's own.
namespace stream2_tag {
constexpr std::uint64_t self_described = 55799;
constexpr std::uint64_t row_major_array = 40;
constexpr std::uint64_t compressed = 56500;

/// The RFC 8746 tag for an array of little-endian integers of this pixel type.
constexpr std::uint64_t typed_array(const ImageFormat& format) {
  // 64 is uint8, and 72 is int8. The little-endian 16-bit and 32-bit tags are 5 and 6 above each.
  const std::uint64_t first = format.negatives == Negatives::none ? 64 : 72;
  if (format.pixel_bytes == 1) return first;
  return first + (format.pixel_bytes == 2 ? 5 : 6);
}
}  // namespace stream2_tag

}  // namespace braggd
