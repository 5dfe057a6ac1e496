// Selects the highest values of a long list without sorting the whole list.
#pragma once

#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <functional>
#include <span>
#include <vector>

namespace braggd {

/// Returns the positions of the `count` highest positive values, highest first. The number of values must be
/// a power of two, and `count` must be at least 1.
template <class T>
std::vector<int> highest_places(std::span<const T> values, std::size_t count) {
  // Split the values into groups, and take the `count`-th highest of the groups' maxima as a bound. At least
  // `count` values reach that bound, and usually not many more, so only those values need sorting.
  // With more, fewer values share a group that must be searched again.
  constexpr std::size_t groups_per_place = 8;
  const std::size_t groups = std::min(std::bit_ceil(groups_per_place * count), values.size());
  count = std::min(count, groups);
  std::vector<T> maxima(groups);
  for (std::size_t first = 0; first < values.size(); first += groups) {
    for (std::size_t i = 0; i < groups; ++i) maxima[i] = std::max(maxima[i], values[first + i]);
  }
  std::vector<T> ordered = maxima;
  const auto bound = ordered.end() - static_cast<std::ptrdiff_t>(count);
  std::ranges::nth_element(ordered, bound);

  // Positive floats sort as their bits do, so a value and its position can share one integer key.
  std::vector<std::uint64_t> ranked;
  for (std::size_t group = 0; group < groups; ++group) {
    for (std::size_t i = group; i < values.size() && maxima[group] >= *bound; i += groups) {
      if (values[i] >= *bound && values[i] > 0)
        ranked.push_back(std::uint64_t{std::bit_cast<std::uint32_t>(values[i])} << 32 | i);
    }
  }
  boost::sort::pdqsort_branchless(ranked.begin(), ranked.end(), std::greater{});
  std::vector<int> places(std::min(count, ranked.size()));
  for (std::size_t i = 0; i < places.size(); ++i) places[i] = static_cast<int>(ranked[i] & 0xFFFFFFFFU);
  return places;
}

}  // namespace braggd
