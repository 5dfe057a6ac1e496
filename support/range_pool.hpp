// Shares out a range of offsets, such as those of one large allocation, among threads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <mutex>
#include <optional>

namespace braggd {

class RangePool {
 public:
  explicit RangePool(std::size_t size) : free_{{size, 0}} {}

  /// The start of the lowest free range of this size, which must not be 0. Empty if there is none.
  std::optional<std::size_t> take(std::size_t size) {
    const std::scoped_lock lock(mutex_);
    const auto range =
        std::ranges::find_if(free_, [&](const auto& each) { return each.first - each.second >= size; });
    if (range == free_.end()) return std::nullopt;
    const std::size_t start = range->second;
    range->second += size;
    if (range->second == range->first) free_.erase(range);
    return start;
  }

  void give_back(std::size_t start, std::size_t size) {
    const std::scoped_lock lock(mutex_);
    std::size_t end = start + size;
    if (const auto before = free_.extract(start)) start = before.mapped();
    if (const auto after = free_.upper_bound(end); after != free_.end() && after->second == end)
      end = after->first;
    free_[end] = start;
  }

 private:
  std::mutex mutex_;
  std::map<std::size_t, std::size_t> free_;  // each free range's start, by its end
};

}  // namespace braggd
