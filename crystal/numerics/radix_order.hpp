// Sorting by integer keys. On a frame's lists of spots and reflections, it avoids the mispredicted branches
// that take most of a comparison sort's time.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <ranges>
#include <vector>

#include "model/experiment/lattice.hpp"

namespace braggd {

/// The positions of the items in order of `key_of`. Items with equal keys keep their order. There is one pass
/// for each byte in which the keys differ.
template <std::ranges::random_access_range Items, class KeyOf>
std::vector<int> radix_order(const Items& items, KeyOf key_of) {
  constexpr int digit_bits = 8, digits = 1 << digit_bits;
  std::vector<std::uint64_t> keys(items.size());
  std::uint64_t differing = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    keys[i] = key_of(items[i]);
    differing |= keys[i] ^ keys[0];
  }
  std::vector<int> order(keys.size()), next(keys.size());
  std::iota(order.begin(), order.end(), 0);
  for (int shift = 0; differing != 0; shift += digit_bits, differing >>= digit_bits) {
    if (differing % digits == 0) continue;
    std::array<int, digits> places{};
    for (const std::uint64_t key : keys) ++places[(key >> shift) % digits];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0);
    for (const int i : order) next[places[(keys[i] >> shift) % digits]++] = i;
    order.swap(next);
  }
  return order;
}

template <std::ranges::random_access_range Items, class KeyOf>
auto radix_sorted(const Items& items, KeyOf key_of) {
  std::vector<std::ranges::range_value_t<Items>> sorted;
  sorted.reserve(items.size());
  for (const int i : radix_order(items, key_of)) sorted.push_back(items[i]);
  return sorted;
}

/// Sorts as the number does.
inline std::uint64_t radix_key(float value) {
  constexpr std::uint32_t sign = 1U << 31;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits & sign) != 0 ? ~bits : bits | sign;
}

/// Sorts by h, then k, then l. Indices from -128 to 127 differ in only one byte each.
inline std::uint64_t radix_key(Miller index) {
  constexpr int bits = 16, zero = 0x8080;
  const auto field = [](int value) { return std::uint64_t{static_cast<std::uint16_t>(value + zero)}; };
  return (field(index.h) << bits | field(index.k)) << bits | field(index.l);
}

}  // namespace braggd
