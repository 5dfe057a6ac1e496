#include "pipeline/advice/warnings.hpp"
#include "pipeline/advice/verdict.hpp"
#include "pipeline/frames/analysis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace braggd {
Advice hot_pixels_warning(int pixels) {
  return {
      "hot_pixels",
      fmt::format("Hot pixels that the detector does not mask are left out from now on: {} so far.", pixels),
      {{"pixels", pixels}}};
}

Advice ice_warning(std::int64_t frames) {
  if (frames == 0)
    return {"ice_rings",
            "Smooth ice rings show in the background. Integration allows for them.",
            {{"frames", 0}}};
  return {
      "ice_rings",
      fmt::format("Ice rings show on {} of the first frames. Their spots are kept out of indexing.", frames),
      {{"frames", frames}}};
}

Advice shadow_warning(float shadowed_share) {
  return {"shadow",
          fmt::format("A shadow, such as the goniometer's, hides {:.0f} % of the reflections on the latest "
                      "frames. They are left out.",
                      100 * shadowed_share),
          {{"share", shadowed_share}}};
}

Advice split_warning(float angle_rad, std::optional<float> smaller_share) {
  Advice warning{
      "split_crystal",
      fmt::format("The crystal is split by {:.2f}°. Its pieces are integrated {}.", degrees(angle_rad),
                  smaller_share ? "together, as spots with two peaks" : "as two lattices"),
      {{"angle_deg", degrees(angle_rad)}}};
  if (smaller_share) warning.figures.emplace("share", *smaller_share);
  return warning;
}

Advice second_lattice_warning(std::int64_t frames, std::int64_t indexed_frames) {
  return {"second_lattice",
          fmt::format("More than one lattice shows on {} of {} indexed frames.", frames, indexed_frames),
          {{"frames", frames}, {"indexed_frames", indexed_frames}}};
}

Advice start_missed_warning(const SeriesInfo& series) {
  return {
      "start_missed",
      fmt::format(
          "The series' start was not heard, so it begins at frame {} with only the options as its header.{}",
          series.first_frame,
          series.mode_is_guessed ? " It is not merged, since no option says whether the crystal turns." : ""),
      {{"frame", series.first_frame}}};
}

Advice no_geometry_warning(const std::string& missing, const std::string& why_no_pose) {
  return {"no_geometry", fmt::format("Spots are counted but not indexed, since these are not known: {}.{}{}",
                                     missing, why_no_pose.empty() ? "" : " ", why_no_pose)};
}

Advice no_diffraction_warning(std::int64_t frames) {
  return {"no_diffraction",
          fmt::format("None of the {} frames has {} spots.", frames, spots_for_a_hit),
          {{"frames", frames}}};
}

Advice analysis_failed_warning(const std::string& why) {
  return {
      "analysis_failed",
      fmt::format("Learning from the series failed ({}). Later frames are reported, but not merged.", why)};
}

std::optional<Advice> frame_warning(const FrameResult& frame) {
  const auto warning = [&](const char* code, std::string text) {
    return Advice{code, std::move(text), {{"frame", frame.number}}};
  };
  if (frame.status != FrameStatus::ok)
    return warning("frames_lost",
                   fmt::format("Frame {} is {}{}{}. The summary counts any others.", frame.number,
                               name(frame.status), frame.fault.empty() ? "" : ": ", frame.fault));
  if (frame.shed != Shed::nothing)
    return warning("work_shed",
                   fmt::format("Frames come faster than they can be analysed, so from frame {} some "
                               "are not indexed. The summary counts them.",
                               frame.number));
  if (!frame.blinded) return std::nullopt;
  Advice overloads =
      warning("overloads", fmt::format("Frame {} is so saturated that spots cannot be seen. Lower the "
                                       "transmission, and check the beam stop.",
                                       frame.number));
  overloads.figures.insert({{"saturated_spots", std::ranges::count_if(frame.spots, &Spot::saturated)},
                            {"spots", frame.spots.size()}});
  return overloads;
}

Advice hopeless_warning(std::int64_t hits) {
  return {"not_indexed",
          fmt::format(
              "No lattice fits any of the first {} strong hits. Check the beam centre, the distance and the "
              "pixel size. Until a frame is indexed, only one in {} is searched.",
              hits, searched_one_in),
          {{"hits", hits}}};
}

std::optional<Advice> indexing_warning(const SeriesInfo& series, const SeriesTotals& totals) {
  const std::map<std::string, double> figures{{"hits", totals.hits}};
  const char* const advice =
      series.mode == Mode::rotation
          ? "Check the beam centre, the distance, the rotation axis and the oscillation."
          : "Check the beam centre, the distance and the pixel size.";
  if (totals.hits > 0 && totals.indexed == 0 && totals.lattices.empty())
    return Advice{"not_indexed", fmt::format("No lattice fits any of the {} hits. {}", totals.hits, advice),
                  figures};
  if (!totals.fit || fits_spots(*totals.fit)) return std::nullopt;
  return Advice{
      "not_indexed",
      fmt::format(
          "The lattices explain {:.0f} % of the spots, and miss those by {:.1f} times their radius. {}",
          100 * totals.fit->explained, totals.fit->residual, advice),
      figures};
}

Advice cell_mismatch_warning(const Lattice& found, std::int64_t hits, bool goes_on) {
  return {.code = "cell_mismatch",
          .text = fmt::format("The given cell fits almost none of {} hits, and most have {} {:.1f}. {}", hits,
                              name(found.bravais), fmt::join(found.cell, " "),
                              goes_on ? "The series goes on with that cell."
                                      : "Check the sample and the wavelength, or set cell_is_hint."),
          .figures = {{"hits", hits}},
          .cell = found.cell,
          .words = {{"bravais", std::string(name(found.bravais))}}};
}

Advice spindle_warning(Vec3 stated, Vec3 measured) {
  const double step_deg = degrees(norm(measured));
  const Vec3 axis = unit(measured);
  constexpr float stationary_fraction = 0.02F;  // of the stated oscillation; less is taken for noise
  const bool turns = norm(measured) > stationary_fraction * norm(stated);
  return {"implausible_header",
          turns ? fmt::format(
                      "The crystal turns by {:.3g}° a frame about {:.2f},{:.2f},{:.2f}, where the header has "
                      "{:.3g}° about {:.2f},{:.2f},{:.2f}. Correct the oscillation or the rotation axis.",
                      step_deg, axis.x, axis.y, axis.z, degrees(norm(stated)), unit(stated).x + 0.0F,
                      unit(stated).y + 0.0F, unit(stated).z + 0.0F)
                : fmt::format(
                      "The crystal does not turn, where the header has an oscillation of {:.3g}° a frame.",
                      degrees(norm(stated))),
          {{"oscillation_deg", step_deg}}};
}

Advice other_cells_warning(int series) {
  return {"bad_settings",
          fmt::format("group: {} of its earlier series have another cell, and are left out of this merge.",
                      series),
          {{"series_left_out", series}}};
}

Advice left_out_warning(const std::string& name, const std::string& reason) {
  return {.code = "sweep_left_out",
          .text = fmt::format("{} is left out of the merge, since {}.", name, reason),
          .words = {{"name", name}, {"reason", reason}}};
}

std::vector<Advice> sweeps_left_out(const MergedData& merged, int place, const Dataset& dataset,
                                    const std::string& name) {
  std::vector<Advice> warnings;
  for (int index = 0; index < std::ssize(dataset.sweeps); ++index) {
    const Sweep& sweep = dataset.sweeps[index];
    const auto is_this_sweep = [&](const ScaledSweep& each) {
      return each.dataset == place && each.place == index;
    };
    if (sweep.frames == 0 || std::ranges::any_of(merged.sweeps, is_this_sweep)) continue;
    warnings.push_back(
        left_out_warning(name, dataset.sweeps.size() == 1
                                   ? "it has another cell"
                                   : fmt::format("its frames {} to {} have another cell", sweep.first_frame,
                                                 sweep.first_frame + sweep.frames - 1)));
  }
  return warnings;
}

}  // namespace braggd
