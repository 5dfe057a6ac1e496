// DECTRIS's legacy Stream1: messages of several parts, in JSON and binary.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/experiment/detector_message.hpp"

namespace braggd {

/// Whether a message that begins with this part is Stream1's. No CBOR map begins with a brace.
inline bool is_stream1(ByteSpan first_part) { return !first_part.empty() && first_part.front() == '{'; }

/// Handles unreadable and unwanted messages as `read_stream2` does.
std::optional<DetectorMessage> read_stream1(std::span<const SharedBytes> parts);

/// A frame with a `fault` goes out with no pixels.
std::vector<SharedBytes> write_stream1(const DetectorMessage& message);

}  // namespace braggd
