// Sorts a long list on all the cores. Boost's parallel sorts would start threads of their own, which could
// not be paused for the frames' sake.
#pragma once

#include <boost/sort/pdqsort/pdqsort.hpp>

#include "support/parallel.hpp"

namespace braggd {

/// `less` must order every two items, so that the result does not depend on how they are sorted.
template <class Item, class Less>
void sort_in_parallel(std::vector<Item>& items, Less less) {
  // Each doubling of the runs costs a pass to merge them.
  constexpr std::size_t most_runs = 8, shortest_run = 4096;
  const auto at = [&](std::size_t i) { return items.begin() + std::min(i, items.size()); };
  std::size_t length = std::max(divide_up(items.size(), most_runs), shortest_run);
  for_each_range(items.size(), length, [&](std::size_t first, std::size_t end) {
    boost::sort::pdqsort_branchless(at(first), at(end), less);
  });
  for (std::vector<Item> merged(length < items.size() ? items.size() : 0); length < items.size();
       length *= 2, items.swap(merged)) {
    for_each_range(items.size(), 2 * length, [&](std::size_t first, std::size_t end) {
      std::merge(at(first), at(first + length), at(first + length), at(end), merged.begin() + first, less);
    });
  }
}

}  // namespace braggd
