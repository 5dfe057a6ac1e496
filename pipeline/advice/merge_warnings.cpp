#include "pipeline/advice/merge_warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>

namespace braggd {
namespace {

Advice twinning_warning(const Twinning& twinning) {
  Advice advice{
      "twinning",
      fmt::format(
          "The crystal looks twinned, by about {:.0f} %: the mean |L| is {:.3f}, where 0.5 is usual. ",
          100 * twinning.fraction, twinning.mean_l),
      {{"mean_l", twinning.mean_l}, {"fraction", twinning.fraction}}};
  if (twinning.law.empty()) {
    advice.text += "Its true space group may be lower than the one reported.";
  } else {
    advice.text += fmt::format("The twin law is {}, and the data are merged without it.", twinning.law);
    advice.operators = {twinning.law};
  }
  return advice;
}

Advice pseudo_symmetry_warning(const PseudoSymmetry& pseudo, const std::string& space_group) {
  Advice advice{
      "pseudo_symmetry",
      fmt::format(
          "The intensities nearly have the symmetry of {}: those that {} relates have a CC of {:.3f}. True "
          "equivalents agree better, so the data are merged in {}.",
          pseudo.higher_group, pseudo.rotation, pseudo.cc, space_group),
      {{"cc", pseudo.cc}},
      {pseudo.rotation}};
  advice.words["higher_space_group"] = pseudo.higher_group;
  return advice;
}

Advice pseudo_translation_warning(const PseudoTranslation& translation) {
  const auto& [x, y, z] = translation.vector;
  return {"pseudo_translation",
          fmt::format("The Patterson function has a peak of {:.0f} % of the origin's at {:.3f}. Classes of "
                      "reflections are "
                      "weak, so allow for the translation in phasing, and check the screw axes.",
                      100 * translation.height, fmt::join(translation.vector, ", ")),
          {{"x", x}, {"y", y}, {"z", z}, {"height", translation.height}, {"length", translation.length}}};
}

Advice anisotropy_warning(const AnisotropicFalloff& anisotropy) {
  const auto& [lowest, middle, highest] = anisotropy.b_factors;
  std::array<double, 3> weakest = anisotropy.weakest;
  for (double& each : weakest) each = std::round(each * 10) / 10 + 0.0;  // adding 0 turns -0 into 0
  return {
      "anisotropy",
      fmt::format("The diffraction is anisotropic: the principal B factors differ from their mean by {:.1f} "
                  "square angstrom. "
                  "It is weakest along h, k, l = {}, so one resolution limit does not suit all directions.",
                  fmt::join(anisotropy.b_factors, ", "), fmt::join(weakest, ", ")),
      {{"b_min", lowest}, {"b_mid", middle}, {"b_max", highest}, {"delta_b", highest - lowest}}};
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
  // A warning is given once, and these are worth their figures only when the data are complete and scaled.
  if (!is_final || report.agreement.is_poor()) return warnings;
  const Pathologies& found = report.pathologies;
  if (found.pseudo_symmetry)
    warnings.push_back(pseudo_symmetry_warning(*found.pseudo_symmetry, report.space_group));
  if (found.pseudo_translation) warnings.push_back(pseudo_translation_warning(*found.pseudo_translation));
  // Without repeats that agree, errors in the scales could pass for anisotropy.
  if (found.anisotropy && report.agreement.is_sound())
    warnings.push_back(anisotropy_warning(*found.anisotropy));
  return warnings;
}

}  // namespace braggd
