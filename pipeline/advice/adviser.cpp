#include "pipeline/advice/adviser.hpp"

#include "pipeline/advice/verdict.hpp"
#include "pipeline/advice/warnings.hpp"

namespace braggd {

void Adviser::say(Advice advice) {
  said_.insert(advice.code);
  publish_(std::move(advice));
}

void Adviser::say_once(Advice advice) {
  if (!has_said(advice.code)) say(std::move(advice));
}

void Adviser::remember(const Adviser& earlier) {
  for (const char* code : {"no_geometry", "start_missed"}) {
    if (earlier.has_said(code)) said_.insert(code);
  }
}

std::optional<Verdict> Adviser::judge(const SeriesInfo& series, const SeriesTotals& totals) {
  if (totals.end_reason) {
    const std::int64_t analysed = totals.count(FrameStatus::ok);
    if (analysed > 0 && totals.hits == 0 && !has_said("overloads")) say(no_diffraction_warning(analysed));
    if (std::optional<Advice> warning = series.geometry ? indexing_warning(series, totals) : std::nullopt)
      say_once(std::move(*warning));
  }
  if (bears_geometry_out(series, totals)) {
    for (Advice& correction : std::exchange(corrections_, {})) say_once(std::move(correction));
  }
  return verdict_on(series, totals, said_);
}

}  // namespace braggd
