// Two ways to cut a list up.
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

/// Calls `visit(span)` for each of `parts` equal parts, of which there is at least one.
template <class Item, class Visit>
void for_each_part(std::span<Item> items, std::size_t parts, Visit visit) {
  parts = std::max<std::size_t>(parts, 1);
  for (std::size_t part = 0; part < parts; ++part) {
    const std::size_t first = items.size() * part / parts;
    visit(items.subspan(first, items.size() * (part + 1) / parts - first));
  }
}

}  // namespace braggd
