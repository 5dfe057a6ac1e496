#include "pipeline/advice/warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace braggd {
namespace {

// Smaller errors are usual, and do no harm.
constexpr double tolerable_beam_error_px = 2.5;
constexpr double tolerable_distance_error = 0.008;
constexpr double sure_sigmas = 3;

Advice axis_warning(Vec3 stated, Vec3 found) {
  return {"axis_reversed",
          fmt::format("The rotation axis is {}: the data fit {:.3g},{:.3g},{:.3g}.",
                      dot(stated, found) < -0.5F ? "reversed" : "at right angles to the stated one",
                      found.x + 0.0F, found.y + 0.0F, found.z + 0.0F),
          {{"axis_x", found.x}, {"axis_y", found.y}, {"axis_z", found.z}}};
}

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

}  // namespace

std::vector<Advice> header_warnings(const Experiment& header, const RefinedExperiment& refined) {
  const Experiment found = refined.experiment();
  const GeometryCorrection& sigmas = refined.fit.sigmas;
  std::vector<Advice> warnings;
  if (found.goniometer.axis != header.goniometer.axis)
    warnings.push_back(axis_warning(header.goniometer.axis, found.goniometer.axis));

  const PixelPosition stated_centre = beam_centre(header.geometry);
  const PixelPosition centre = beam_centre(found.geometry);
  const double off_px = std::hypot(centre.x - stated_centre.x, centre.y - stated_centre.y);
  if (off_px > std::max(tolerable_beam_error_px, sure_sigmas * std::hypot(sigmas[0], sigmas[1]) /
                                                     header.geometry.detector.pixel_fast_mm)) {
    warnings.push_back(
        {"beam_centre_off",
         fmt::format("The beam centre is at {:.1f},{:.1f}, which is {:.1f} pixels from the stated one.",
                     centre.x, centre.y, off_px),
         {{"beam_x_px", centre.x}, {"beam_y_px", centre.y}, {"offset_px", off_px}}});
  }

  const double stated_mm = distance_mm(header.geometry.detector);
  const double found_mm = distance_mm(found.geometry.detector);
  if (std::fabs(found_mm - stated_mm) >
      std::max(tolerable_distance_error * stated_mm, sure_sigmas * sigmas[2])) {
    warnings.push_back(
        {"distance_off",
         fmt::format("The detector is at {:.1f} mm, not at the stated {:.1f} mm.", found_mm, stated_mm),
         {{"distance_mm", found_mm}, {"stated_mm", stated_mm}}});
  }
  return warnings;
}

Advice hot_pixels_warning(int pixels) {
  return {
      "hot_pixels",
      fmt::format("Hot pixels that the detector does not mask are left out from now on: {} so far.", pixels),
      {{"pixels", pixels}}};
}

Advice ice_warning(std::int64_t frames) {
  return {
      "ice_rings",
      fmt::format("Ice rings show on {} of the frames so far. Their spots are kept out of indexing.", frames),
      {{"frames", frames}}};
}

Advice second_lattice_warning(std::int64_t frames, std::int64_t indexed_frames) {
  return {"second_lattice",
          fmt::format("More than one lattice shows on {} of {} indexed frames.", frames, indexed_frames),
          {{"frames", frames}, {"indexed_frames", indexed_frames}}};
}

Advice strangers_warning(int series) {
  return {"bad_settings",
          fmt::format("group: {} of its earlier series have another cell, and are left out of this merge.",
                      series),
          {{"series_left_out", series}}};
}

std::vector<Advice> merge_warnings(const Reduction& reduction, bool is_final) {
  std::vector<Advice> warnings;
  if (reduction.forms.size() > 1) warnings.push_back(second_form_warning(reduction.forms));
  if (!reduction.merge) return warnings;
  const MergeReport& report = *reduction.merge;
  if (report.serial && !report.serial->ambiguities.empty() && (is_final || report.laue_group_settled))
    warnings.push_back(ambiguity_warning(report));
  if (is_final && report.twinning && report.twinning->suspected)
    warnings.push_back(twinning_warning(*report.twinning));
  return warnings;
}

}  // namespace braggd
