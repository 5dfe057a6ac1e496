// All of a series' warnings and decisions go through here, so that its verdict can rest on them.
#pragma once

#include <functional>
#include <set>

#include "model/results/series.hpp"

namespace braggd {

class Adviser {
 public:
  explicit Adviser(std::function<void(Advice)> publish) : publish_(std::move(publish)) {}

  void say(Advice advice);
  /// Unless its code has been said.
  void say_once(Advice advice);
  [[nodiscard]] bool has_said(const std::string& code) const { return said_.contains(code); }
  /// No decision is drawn from a merge whose geometry may be wrong.
  [[nodiscard]] bool doubts_header() const { return has_said("implausible_header"); }

  /// For a series that takes the place of another: what still holds is not said twice.
  void remember(const Adviser& earlier);

  /// Corrections to the header wait until the data fit with them. These replace any that are waiting.
  void hold_corrections(std::vector<Advice> corrections) { corrections_ = std::move(corrections); }

  /// Says whatever the totals now justify, and returns the verdict, if there is evidence for one.
  std::optional<Verdict> judge(const SeriesInfo& series, const SeriesTotals& totals);

 private:
  std::function<void(Advice)> publish_;
  std::set<std::string> said_;
  std::vector<Advice> corrections_;
};

}  // namespace braggd
