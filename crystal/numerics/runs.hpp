// Visits a list in consecutive pieces: either runs with equal keys, or parts of equal length.
#pragma once

#include <algorithm>
#include <functional>
#include <span>

namespace braggd {

/// Calls `visit(span)` for each run of items with the same key.
template <class Item, class Key, class Visit>
void for_each_run(std::span<Item> items, Key key, Visit visit) {
  for (std::size_t first = 0, end = 0; first < items.size(); first = end) {
    while (end < items.size() && std::invoke(key, items[end]) == std::invoke(key, items[first])) ++end;
    visit(items.subspan(first, end - first));
  }
}

/// Calls `visit(span)` for each of `parts` nearly equal parts. If `parts` is 0, the whole list is one part.
template <class Item, class Visit>
void for_each_part(std::span<Item> items, std::size_t parts, Visit visit) {
  parts = std::max<std::size_t>(parts, 1);
  for (std::size_t part = 0; part < parts; ++part) {
    const std::size_t first = items.size() * part / parts;
    visit(items.subspan(first, items.size() * (part + 1) / parts - first));
  }
}

}  // namespace braggd
