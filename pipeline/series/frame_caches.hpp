// Limits how many series at once may hold a frame cache, which keeps frames for a second analysis.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

namespace braggd {

/// A series holds its claim for as long as it keeps frames.
struct CacheClaim {
  bool closing{};  // the series is ending, so it will soon free its cache
};

class FrameCaches {
 public:
  /// Enough for a running series and two that are still finishing. Each cache may take gigabytes.
  static constexpr std::size_t max_caches = 3;

  /// Whether every cache is taken, but one will soon be freed.
  [[nodiscard]] bool is_worth_waiting() {
    return are_all_taken() &&
           std::ranges::any_of(claims_, [](const auto& claim) { return claim.lock()->closing; });
  }

  /// Null if every cache is taken.
  std::shared_ptr<CacheClaim> claim() {
    if (are_all_taken()) return nullptr;
    auto claim = std::make_shared<CacheClaim>();
    claims_.push_back(claim);
    return claim;
  }

 private:
  bool are_all_taken() {
    std::erase_if(claims_, [](const auto& claim) { return claim.expired(); });
    return claims_.size() == max_caches;
  }

  std::vector<std::weak_ptr<CacheClaim>> claims_;
};

}  // namespace braggd
