// DECTRIS Stream2: one CBOR map a message.
#pragma once

#include <cstdint>
#include <vector>

#include "model/experiment/detector_message.hpp"

namespace braggd {

/// A frame shares the message's bytes. If an image message says which frame it is but its pixels cannot
/// be reached, that frame comes back with a `fault`; a message that is no use at all throws InputError.
/// A message of a type that braggd has no use for gives nothing. With no `channel`, the first is read.
std::optional<DetectorMessage> read_stream2(const SharedBytes& bytes, const std::string& channel = "");

/// A frame with a `fault` goes out with no pixels.
std::vector<std::uint8_t> write_stream2(const DetectorMessage& message);

namespace stream2_tag {
constexpr std::uint64_t self_described = 55799;
constexpr std::uint64_t row_major_array = 40;
constexpr std::uint64_t compressed = 56500;

/// RFC 8746's arrays of little-endian integers.
constexpr std::uint64_t typed_array(const ImageFormat& format) {
  const std::uint64_t first = format.negatives == Negatives::none ? 64 : 72;
  if (format.pixel_bytes == 1) return first;
  return first + (format.pixel_bytes == 2 ? 5 : 6);
}
}  // namespace stream2_tag

}  // namespace braggd
