// An LZ4 block decoder that a warp runs together, since liblz4 does not run on a GPU.
// Every member of the team reads the same tokens, and they share the copying.
#pragma once

#include <algorithm>
#include <cstdint>

#include "support/portable.hpp"

namespace braggd {

/// Adds the bytes that extend a length of 15. False if they run off the end or pass `limit`.
BRAGGD_HD inline bool extend_lz4_length(const std::uint8_t* source, int source_bytes, int& position,
                                        int& length, int limit) {
  if (length != 15) return true;
  for (int byte = 255; byte == 255;) {
    if (position >= source_bytes || length > limit) return false;
    byte = source[position++];
    length += byte;
  }
  return true;
}

/// A match may overlap its own output. It then repeats the `offset` bytes before it, and reading
/// only those lets the team copy without waiting for one another.
template <class Team>
BRAGGD_HD void copy_lz4_match(std::uint8_t* target, int offset, int length) {
  const std::uint8_t* pattern = target - offset;
  const int once = std::min(offset, length);
  int bits = 0;
  for (int i = Team::rank(); i < once; i += Team::size) bits |= target[i] = pattern[i];
  if (once == length || !Team::any(bits != 0)) return;  // most of an image's bits are such runs of zeros
  for (int i = once + Team::rank(); i < length; i += Team::size)
    target[i] = pattern[offset == 1 ? 0 : i % offset];
}

/// False unless the block is well formed and fills the target exactly. No access leaves either range.
/// The target starts as zeros.
template <class Team>
BRAGGD_HD bool decode_lz4_block(const std::uint8_t* source, int source_bytes, std::uint8_t* target,
                                int target_bytes) {
  constexpr int shortest_match = 4;
  constexpr int last_literals = 5;      // a block ends with at least this many
  constexpr int last_match_start = 12;  // and no match starts nearer its end than this
  int read = 0;
  int written = 0;
  while (read < source_bytes) {
    const int token = source[read++];
    int literals = token >> 4;
    if (!extend_lz4_length(source, source_bytes, read, literals, target_bytes)) return false;
    if (literals > source_bytes - read || literals > target_bytes - written) return false;
    for (int i = Team::rank(); i < literals; i += Team::size) target[written + i] = source[read + i];
    read += literals;
    written += literals;
    Team::sync();
    if (read == source_bytes) return written == target_bytes;

    if (source_bytes - read < 2 || target_bytes - written < last_match_start) return false;
    const int offset = source[read] | source[read + 1] << 8;
    read += 2;
    int match = token & 15;
    if (!extend_lz4_length(source, source_bytes, read, match, target_bytes)) return false;
    match += shortest_match;
    if (offset == 0 || offset > written || match > target_bytes - written - last_literals) return false;
    copy_lz4_match<Team>(target + written, offset, match);
    written += match;
  }
  return false;
}

}  // namespace braggd
