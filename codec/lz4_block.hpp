// An LZ4 block decoder for the GPU, where liblz4 does not run. The threads of a team (see
// support/portable.hpp) all read the same tokens, and share the copying.
#pragma once

#include <algorithm>
#include <cstdint>

#include "support/portable.hpp"

namespace braggd {

/// In LZ4, a length of 15 in a token continues in the following bytes, up to the first byte that is not 255.
/// Adds those bytes to `length`. Returns false if the source ends first, or if the length runs past `limit`.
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

/// Copies a match. A match that overlaps its own output repeats the `offset` bytes before it. Reading only
/// those bytes lets the team's threads copy without waiting for one another.
template <class Team>
BRAGGD_HD void copy_lz4_match(std::uint8_t* target, int offset, int length) {
  const std::uint8_t* pattern = target - offset;
  const int pattern_bytes = std::min(offset, length);
  int bits = 0;
  for (int i = Team::rank(); i < pattern_bytes; i += Team::size) bits |= target[i] = pattern[i];
  // The target starts as zeros, so a run of zeros, which is most of a shuffled image, needs no writing.
  if (pattern_bytes == length || !Team::any(bits != 0)) return;
  for (int i = pattern_bytes + Team::rank(); i < length; i += Team::size)
    target[i] = pattern[offset == 1 ? 0 : i % offset];
}

/// Returns false unless the block is well formed and fills the target exactly. Even a corrupt block causes no
/// access outside the source and the target. The caller must first fill the target with zeros.
template <class Team>
BRAGGD_HD bool decode_lz4_block(const std::uint8_t* source, int source_bytes, std::uint8_t* target,
                                int target_bytes) {
  // These limits, in bytes, are part of the LZ4 block format.
  constexpr int shortest_match = 4;
  constexpr int last_literals = 5;      // a block ends with at least this many literals
  constexpr int last_match_start = 12;  // no match starts nearer than this to the block's end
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
