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
  /// Publishes the advice unless advice with the same code has already been published.
  void say_once(Advice advice);
  [[nodiscard]] bool has_said(const std::string& code) const { return said_.contains(code); }
  /// Whether the detector's header has a value that no beamline would have, such as one in the wrong unit.
  /// The geometry may then be wrong, so no decision is drawn from the merge.
  [[nodiscard]] bool doubts_header() const { return has_said("implausible_header"); }

  /// For a series that replaces a revised one: keeps the warnings that still apply from being repeated.
  void remember(const Adviser& earlier);

  /// Holds corrections to the header until the data confirm the corrected geometry. Each call replaces the
  /// corrections that were held before.
  void hold_corrections(std::vector<Advice> corrections) { corrections_ = std::move(corrections); }

  /// Publishes any advice that the totals justify, and returns the verdict, if there is evidence for one.
  std::optional<Verdict> judge(const SeriesInfo& series, const SeriesTotals& totals);

 private:
  std::function<void(Advice)> publish_;
  std::set<std::string> said_;
  std::vector<Advice> corrections_;
};

}  // namespace braggd
