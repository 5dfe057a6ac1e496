// The few series that may keep frames for a second visit at one time.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

namespace braggd {

/// A series holds it for as long as it keeps frames.
struct CacheClaim {
  bool closing{};  // the series takes no more frames, so it will soon let go
};

class FrameCaches {
 public:
  static constexpr std::size_t most = 3;

  /// Whether all are taken, but not for long.
  [[nodiscard]] bool is_worth_waiting() {
    return are_all_taken() &&
           std::ranges::any_of(claims_, [](const auto& claim) { return claim.lock()->closing; });
  }

  /// Null if all are taken.
  std::shared_ptr<CacheClaim> claim() {
    if (are_all_taken()) return nullptr;
    auto claim = std::make_shared<CacheClaim>();
    claims_.push_back(claim);
    return claim;
  }

 private:
  bool are_all_taken() {
    std::erase_if(claims_, [](const auto& claim) { return claim.expired(); });
    return claims_.size() == most;
  }

  std::vector<std::weak_ptr<CacheClaim>> claims_;
};

}  // namespace braggd
