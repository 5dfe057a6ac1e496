#include "pipeline/advice/finish_warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "crystal/finishing/reference_match.hpp"

namespace braggd {
namespace {

std::optional<Advice> frames_warning(const FinishedData& finished) {
  std::vector<std::string> ranges, reasons;
  double frames = 0;
  for (const FrameRange& range : finished.left_out) {
    if (range.fault == FrameFault::empty) continue;
    ranges.push_back(
        fmt::format("{}-{}", range.first_frame + range.batch_offset, range.last_frame + range.batch_offset));
    reasons.push_back(
        fmt::format("{} ({})", ranges.back(),
                    range.fault == FrameFault::weak ? "too weak" : "they disagree with the rest"));
    frames += static_cast<double>(range.frames());
  }
  if (ranges.empty()) return std::nullopt;
  return Advice{
      .code = "frames_left_out",
      .text = fmt::format(
          "These batches lower CC1/2, and are left out of final.mtz: {}. Set keep_all to keep them.",
          fmt::join(reasons, ", ")),
      .figures = {{"frames", frames}},
      .words = {{"batches", fmt::to_string(fmt::join(ranges, ","))}}};
}

/// Stills raise this warning as they are merged.
std::optional<Advice> open_indexing_warning(const FinishedData& finished, const MergeReport& report) {
  if (report.serial || report.agreement.signal == Signal::absent ||
      std::ranges::any_of(finished.references, &ReferenceUse::gave_indexing))
    return std::nullopt;
  const std::vector<std::string> operators = other_indexings(report);
  if (operators.empty()) return std::nullopt;
  return Advice{.code = "indexing_ambiguity",
                .text = fmt::format(
                    "The lattice has more symmetry than {}, so another crystal may come out indexed as {}. "
                    "Give a model or merged data as a reference, to match its indexing.",
                    report.space_group, fmt::join(operators, " or ")),
                .operators = operators};
}

}  // namespace

std::vector<Advice> finish_warnings(const FinishedData& finished, const MergeReport& report,
                                    const Settings& settings) {
  std::vector<Advice> warnings;
  for (const ReferenceUse& use : finished.references) {
    if (use.why_not_used.empty()) continue;
    warnings.push_back(
        {.code = "reference_mismatch",
         .text = fmt::format("The data are finished without {}, since {}.", use.file, use.why_not_used),
         .words = {{"file", use.file}, {"reason", use.why_not_used}}});
  }
  for (const std::optional<Advice>& warning :
       {frames_warning(finished), open_indexing_warning(finished, report)}) {
    if (warning) warnings.push_back(*warning);
  }
  const TableShell& used = finished.table.overall;
  if ((settings.d_min && *settings.d_min != used.d_min) || (settings.d_max && *settings.d_max < used.d_max))
    warnings.push_back(
        {"bad_settings", fmt::format("A setting was left out. d_min, d_max: the data do not cover that "
                                     "range, so the limits are {:.2f} and {:.2f} Å.",
                                     used.d_max, used.d_min)});
  return warnings;
}

}  // namespace braggd
