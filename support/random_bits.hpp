// Reproducible random numbers that need no state.
#pragma once

#include <cstdint>

#include "support/portable.hpp"

namespace braggd {

/// SplitMix64's mixer: random bits that depend on the seed and the counter alone, on any processor.
BRAGGD_HD inline std::uint64_t random_bits(std::uint64_t seed, std::uint64_t counter) {
  std::uint64_t bits = seed + counter * 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
  return bits ^ (bits >> 31);
}

}  // namespace braggd
