// Byte buffers that are shared without copying.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace braggd {

constexpr std::size_t cache_line_bytes = 64;

using ByteSpan = std::span<const std::uint8_t>;

/// Immutable bytes that keep their owner, such as a ZeroMQ message, alive.
struct SharedBytes {
  ByteSpan span;
  std::shared_ptr<const void> owner;
};

inline SharedBytes share(std::vector<std::uint8_t> bytes) {
  auto owner = std::make_shared<const std::vector<std::uint8_t>>(std::move(bytes));
  return {*owner, owner};
}

}  // namespace braggd
