#include "pipeline/advice/merge_warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace braggd {
namespace {

Advice twinning_warning(const Twinning& twinning) {
  return {
      "twinning",
      fmt::format("The crystal looks twinned, by about {:.0f} %: the mean |L| is {:.3f}, where 0.5 is usual. "
                  "Its true space group may be lower than the one reported.",
                  100 * twinning.fraction, twinning.mean_l),
      {{"mean_l", twinning.mean_l}, {"fraction", twinning.fraction}}};
}

Advice ambiguity_warning(const MergeReport& report) {
  const std::vector<std::string>& operators = report.serial->ambiguities;
  return {
      "indexing_ambiguity",
      fmt::format(
          "The lattice has more symmetry than {}, so each crystal's intensities decide between h,k,l and {}.",
          report.space_group, fmt::join(operators, " and ")),
      {},
      operators};
}

Advice second_form_warning(std::span<const CrystalForm> forms) {
  return {"second_crystal_form",
          fmt::format(
              "{} crystals have another cell, {} {:.1f}, and are kept apart from the {} of the commonest.",
              forms[1].crystals, name(forms[1].bravais), fmt::join(forms[1].cell, " "), forms[0].crystals),
          {{"forms", forms.size()}, {"crystals", forms[1].crystals}}};
}

/// Whether the merge shows that there is no signal. A serial run's first merges have too few crystals to show
/// that.
bool is_noise(const Reduction& reduction, bool is_final) {
  constexpr std::int64_t enough_crystals = 200;  // empirical; with fewer, partiality can hide real signal
  if (!reduction.merge) return is_final && reduction.only_noise;
  const MergeReport& report = *reduction.merge;
  return report.agreement.signal == Signal::absent &&
         (is_final ||
          (report.agreement.cc && (!report.serial || report.serial->crystals >= enough_crystals)));
}

Advice no_signal_warning(const Reduction& reduction) {
  if (!reduction.merge || !reduction.merge->agreement.cc)
    return {"no_signal", "The intensities are no stronger than their errors, even at low resolution."};
  const RepeatAgreement& agreement = reduction.merge->agreement;
  return {"no_signal",
          fmt::format(
              "Repeated observations do not agree: their CC is {:.2f} at low resolution. The beam centre, "
              "the oscillation or a given space group may be wrong.",
              *agreement.cc),
          {{"cc", *agreement.cc}, {"reflections", agreement.reflections}}};
}

}  // namespace

std::vector<Advice> merge_warnings(const Reduction& reduction, bool is_final) {
  std::vector<Advice> warnings;
  if (reduction.forms.size() > 1) warnings.push_back(second_form_warning(reduction.forms));
  if (is_noise(reduction, is_final)) warnings.push_back(no_signal_warning(reduction));
  if (!reduction.merge || reduction.merge->agreement.signal == Signal::absent) return warnings;
  const MergeReport& report = *reduction.merge;
  if (report.serial && !report.serial->ambiguities.empty() && (is_final || report.laue_group_settled))
    warnings.push_back(ambiguity_warning(report));
  // Stills look twinned too until their indexing ambiguity is resolved, so only their final merge is judged.
  const bool can_judge_twinning = is_final || (report.laue_group_settled && !report.serial);
  if (can_judge_twinning && !report.agreement.is_poor() && report.pathologies.twinning &&
      report.pathologies.twinning->suspected)
    warnings.push_back(twinning_warning(*report.pathologies.twinning));
  return warnings;
}

}  // namespace braggd
