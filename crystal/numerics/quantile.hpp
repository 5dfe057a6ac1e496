// Quantiles, without interpolation.
#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

namespace braggd {

/// The value of `measure` that `fraction` of the items lie below. There must be at least one item.
template <class Items, class Measure>
auto quantile(const Items& items, double fraction, Measure measure) {
  std::vector<std::decay_t<decltype(measure(*std::begin(items)))>> values(std::size(items));
  std::ranges::transform(items, values.begin(), measure);
  const auto rank =
      values.begin() + static_cast<std::ptrdiff_t>(fraction * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, rank);
  return *rank;
}

}  // namespace braggd
