#pragma once

#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <functional>
#include <span>
#include <vector>

namespace braggd {

/// The places of the `count` highest values that are above 0, highest first. The number of values is a power
/// of two.
template <class T>
std::vector<int> highest_places(std::span<const T> values, std::size_t count) {
  // At least `count` groups have a value that reaches the bound, and few values more do.
  const std::size_t groups = std::min(std::bit_ceil(2 * count), values.size());
  count = std::min(count, groups);
  std::vector<T> tops(groups);
  for (std::size_t first = 0; first < values.size(); first += groups) {
    for (std::size_t i = 0; i < groups; ++i) tops[i] = std::max(tops[i], values[first + i]);
  }
  const auto bound = tops.end() - static_cast<std::ptrdiff_t>(count);
  std::ranges::nth_element(tops, bound);

  // Above 0, floats sort as their bits do.
  std::vector<std::uint64_t> ranked;
  const T least = *bound;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] >= least && values[i] > 0) [[unlikely]]
      ranked.push_back(std::uint64_t{std::bit_cast<std::uint32_t>(values[i])} << 32 | i);
  }
  boost::sort::pdqsort_branchless(ranked.begin(), ranked.end(), std::greater{});
  std::vector<int> places(std::min(count, ranked.size()));
  for (std::size_t i = 0; i < places.size(); ++i) places[i] = static_cast<int>(ranked[i] & 0xFFFFFFFFU);
  return places;
}

}  // namespace braggd
