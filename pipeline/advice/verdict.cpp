#include "pipeline/advice/verdict.hpp"

#include <fmt/format.h>

namespace braggd {
namespace {

// These two limits lie well outside the ranges of sound data, which docs/verdicts.md gives.
constexpr double least_explained = 0.5;   // the fraction of a frame's spots that are indexed
constexpr double largest_residual = 1.5;  // r.m.s.d. in spot radii
// more frames than this are a data set, which needs a merge
constexpr std::int64_t most_screening_frames = 100;
// Empirical fractions of the frames. The second is larger, because a sound rotation also leaves out frames on
// which the crystal is out of the beam.
constexpr double most_frames_lost = 0.1;
constexpr double most_frames_left_out = 1.0 / 3;

using Codes = std::set<std::string>;
using Finding = std::optional<Verdict>;

Verdict unusable(std::string reason) { return {Grade::unusable, std::move(reason)}; }
Verdict doubtful(std::string reason) { return {Grade::doubtful, std::move(reason)}; }

/// Warnings that by themselves make a result doubtful, the gravest first.
constexpr std::array<std::pair<const char*, const char*>, 8> doubts{{
    {"implausible_header",
     "The header is implausible, so the cell may be wrong; correct it, and process again."},
    {"analysis_failed", "Part of the analysis failed, so frames are left out; process the files again."},
    {"files_failed", files_failed_reason},
    {"cell_mismatch",
     "The crystal does not have the cell that was given; check that it is the right sample."},
    {"start_missed", "The series' start was missed, so its header is unknown; process its files instead."},
    {"sweep_left_out",
     "Some data do not belong with the rest, and were left out; check which the warnings name."},
    {"twinning", "The crystal looks twinned, so its true space group may be lower; refine it as a twin."},
    {"reference_mismatch",
     "A reference does not fit, and was not used; check that this is the right sample."},
}};

Finding doubt_among(const Codes& said) {
  for (const auto& [code, reason] : doubts) {
    if (said.contains(code)) return doubtful(reason);
  }
  return std::nullopt;
}

/// Grids and screening shots are complete without a merge.
bool is_to_be_merged(const SeriesInfo& series, const SeriesTotals& totals) {
  return totals.reduction && series.mode != Mode::grid && !series.settings.wedges;
}

Verdict nothing_indexed(const SeriesInfo& series, const SeriesTotals& totals, const Codes& said) {
  if (totals.count(FrameStatus::ok) == 0)
    return unusable("No frame could be analysed; check the detector's stream or files.");
  if (totals.hits == 0 && said.contains("overloads"))
    return unusable("The frames are saturated; lower the transmission, and check the beam stop.");
  if (totals.hits == 0)
    return unusable("No frame diffracts; check the centring, the shutter and the sample.");
  if (series.mode == Mode::grid)
    return doubtful(
        "The grid shows spots but no lattice; check that they are a crystal's before you collect.");
  if (!series.geometry)
    return unusable("The geometry is not known; give what the no_geometry warning names.");
  if (said.contains("cell_mismatch"))
    return unusable("The crystal does not have the cell that was given; correct it, or set cell_is_hint.");
  if (said.contains("implausible_header"))
    return unusable("Nothing was indexed, and the header is implausible; correct it, and process again.");
  return unusable("No lattice fits the spots; check the beam centre, the distance and the crystal.");
}

Finding noise_in(const Reduction& reduction) {
  if (reduction.only_noise) return unusable("The intensities are no more than noise; expose for longer.");
  if (!reduction.merge || reduction.merge->agreement.signal != Signal::absent) return std::nullopt;
  return unusable(
      "Repeated observations agree no better than chance; check the beam centre, the oscillation and any "
      "space "
      "group that was given.");
}

Finding doubt_about_frames(const SeriesInfo& series, const SeriesTotals& totals) {
  if (totals.fit && totals.fit->residual > largest_residual)
    return doubtful("The lattice misses the spots by more than their size; check the detector's geometry.");
  if (totals.fit && totals.fit->explained < least_explained)
    return doubtful(
        fmt::format("The lattice explains only {:.0f} % of the spots; look for a split crystal, and "
                    "check the geometry.",
                    100 * totals.fit->explained));
  const auto analysed = static_cast<double>(totals.count(FrameStatus::ok));
  const auto lost =
      static_cast<double>(totals.count(FrameStatus::corrupt) + totals.count(FrameStatus::skipped) +
                          totals.count(FrameStatus::missing));
  if (lost > most_frames_lost * (analysed + lost))
    return doubtful(fmt::format("{:.0f} % of the frames were lost; process the detector's files instead.",
                                100 * lost / (analysed + lost)));
  const auto left_out = static_cast<double>(totals.reduction ? totals.reduction->frames_left_out : 0);
  if (series.mode == Mode::rotation && left_out > most_frames_left_out * analysed)
    return doubtful(
        fmt::format("{:.0f} % of the frames could not be integrated; check the centring and the "
                    "oscillation.",
                    100 * left_out / analysed));
  return std::nullopt;
}

Verdict verdict_on_intensities(const Reduction& reduction) {
  if (!reduction.merge)
    return doubtful("The data were not merged, since " + reduction.why_not_merged + "; use the cell only.");
  const MergeReport& report = *reduction.merge;
  if (report.agreement.cc && report.agreement.is_poor())
    return doubtful(
        fmt::format("Repeated observations agree poorly, with a CC of {:.2f} at low resolution; "
                    "collect more, and check the header.",
                    *report.agreement.cc));
  if (!report.laue_group_settled)
    return doubtful(
        "The data are too few or too weak to settle the Laue group; collect more before you rely on it.");
  if (report.agreement.signal == Signal::unknown)
    return {Grade::good,
            "The lattice fits the spots; use the data, and collect more for merging statistics."};
  return {Grade::good, "The lattice fits the spots, and repeated observations agree; use the data."};
}

}  // namespace

bool fits_spots(const SpotFit& fit) {
  return fit.explained >= least_explained && fit.residual <= largest_residual;
}

bool bears_geometry_out(const SeriesInfo& series, const SeriesTotals& totals) {
  if (!totals.fit) return false;
  if (!is_to_be_merged(series, totals)) return fits_spots(*totals.fit);
  const Reduction& reduction = *totals.reduction;
  if (reduction.merge && reduction.merge->agreement.is_sound()) return true;
  return totals.end_reason && fits_spots(*totals.fit) && !reduction.only_noise &&
         !(reduction.merge && reduction.merge->agreement.is_poor());
}

std::optional<Verdict> verdict_on(const SeriesInfo& series, const SeriesTotals& totals, const Codes& said) {
  const bool ended = totals.end_reason.has_value();
  const bool has_lattice = totals.indexed > 0 || !totals.lattices.empty();
  if (!has_lattice) {
    const bool is_hopeless = totals.hits > 0 && (said.contains("not_indexed") || !series.geometry);
    return ended || is_hopeless ? Finding(nothing_indexed(series, totals, said)) : doubt_among(said);
  }
  const bool merged = is_to_be_merged(series, totals);
  if (Finding noise = merged && said.contains("no_signal") ? noise_in(*totals.reduction) : std::nullopt)
    return noise;
  if (Finding doubt = doubt_among(said)) return doubt;
  if (Finding doubt = doubt_about_frames(series, totals)) return doubt;
  if (series.settings.wedges && totals.count(FrameStatus::ok) > most_screening_frames)
    return doubtful(
        "The series is in wedges, which are indexed but not merged; process each wedge by itself.");
  if (!merged) return Verdict{Grade::good, "The lattice fits the spots; go on to collect."};
  // A running series gets no verdict from its first merges, which have too few reflections.
  const std::optional<MergeReport>& report = totals.reduction->merge;
  if (!ended && !(report && report->laue_group_settled)) return std::nullopt;
  return verdict_on_intensities(*totals.reduction);
}

Verdict verdict_on_merge(const Reduction& reduction, const Codes& said) {
  if (Finding noise = noise_in(reduction)) return *noise;
  if (!reduction.merge)
    return unusable("The data were not merged, since " + reduction.why_not_merged +
                    "; check the files and options.");
  if (Finding doubt = doubt_among(said)) return *doubt;
  Verdict verdict = verdict_on_intensities(reduction);
  if (verdict.grade == Grade::good) verdict.reason = "Nothing speaks against the merge; use the data.";
  return verdict;
}

}  // namespace braggd
