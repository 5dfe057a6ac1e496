#include "pipeline/advice/decisions.hpp"

#include <fmt/format.h>

#include "crystal/numerics/quantile.hpp"

namespace braggd {
namespace {

double median_b(std::span<const FrameScale> scales) {
  return quantile(scales, 0.5, [](FrameScale each) { return each.b_factor; });
}

}  // namespace

std::vector<Advice> overload_advice(const OverloadCounts& counts, const Settings& settings) {
  // These count saturated spots. One or two may be zingers or hot pixels, and estimating a transmission
  // factor needs more spots than a warning does.
  constexpr std::int64_t fewest_for_a_warning = 3;
  constexpr std::int64_t fewest_for_a_factor = 10;
  const double tolerable = settings.threshold(Threshold::overload_warning);
  std::vector<Advice> advice;
  if (counts.saturated >= fewest_for_a_warning && counts.share() >= tolerable) {
    advice.push_back({"overloads",
                      fmt::format("{} of {} spots have saturated pixels.", counts.saturated, counts.spots),
                      {{"saturated_spots", counts.saturated}, {"spots", counts.spots}}});
  }
  if (counts.saturated >= fewest_for_a_factor &&
      counts.share() >= settings.threshold(Threshold::overload_limit)) {
    const double factor = counts.factor_for(tolerable);
    advice.push_back({"lower_transmission",
                      fmt::format("{:.1f} % of the spots are saturated. Multiply the transmission by {:.2g}.",
                                  100 * counts.share(), factor),
                      {{"factor", factor}, {"saturated_share", counts.share()}}});
  }
  return advice;
}

std::vector<Advice> damage_advice(const MergedData& merged, std::int64_t frames, const Settings& settings) {
  constexpr double least_multiplicity = 1.3;  // relative B factors need repeated observations
  // square angstrom; a smaller rise may be only noise in the scales
  constexpr double least_b_factor_rise = 3;
  // The median B factors of the first and last twelfth of the frames are compared. Longer parts would be less
  // noisy, but would understate the rise.
  constexpr std::size_t parts = 12;
  const MergeReport& report = merged.report;
  if (merged.sweeps.empty() || !report.laue_group_settled || !report.agreement.is_sound() ||
      report.statistics.to_resolution.multiplicity < least_multiplicity)
    return {};
  const ScaledSweep& last = *std::ranges::max_element(merged.sweeps, {}, [](const ScaledSweep& each) {
    return std::tuple(each.dataset, !each.sweep.is_further_lattice, each.place);
  });
  const std::span first_scales(merged.sweeps.front().scales);
  const auto last_scales =
      std::span(last.scales)
          .first(std::clamp<std::int64_t>(frames - last.sweep.first_frame, 1, last.sweep.frames));
  const std::size_t part = divide_up(last_scales.size(), parts);
  const double rise =
      median_b(last_scales.last(part)) - median_b(first_scales.first(std::min(part, first_scales.size())));
  const double resolution = report.coverage.resolution;
  // A rise in B multiplies the intensity at resolution d by exp(-rise / (2 d^2)).
  const double lost = 1 - std::exp(-rise / (2 * square(resolution)));
  const std::map<std::string, double> figures{
      {"b_factor_rise", rise},
      {"resolution", resolution},
      {"intensity_lost", lost},
      {"frame", last.sweep.first_frame + std::ssize(last_scales) - 1}};
  const std::string text =
      fmt::format("The B factor has risen by {:.0f} Å², so {:.0f} % of the intensity at {:.2f} Å is gone.",
                  rise, 100 * lost, resolution);
  const bool stop = lost >= settings.threshold(Threshold::damage_stop);
  if (rise < least_b_factor_rise || (!stop && lost < settings.threshold(Threshold::damage_warning)))
    return {};
  std::vector<Advice> advice{{"radiation_damage", text, figures}};
  if (stop) advice.push_back({"stop_for_damage", text + " Stop, or move to fresh crystal.", figures});
  return advice;
}

bool has_anomalous_signal_wanted(const MergeReport& report, const Settings& settings) {
  const double wanted = settings.threshold(Threshold::target_anomalous_resolution);
  return wanted == 0 || report.statistics.anomalous_resolution.value_or(INFINITY) <= wanted;
}

std::optional<Advice> enough_data(const MergeReport& report, std::int64_t reached) {
  const Coverage& coverage = report.coverage;
  if (!coverage.enough || !report.laue_group_settled || report.agreement.is_poor() ||
      coverage.frame >= reached)
    return std::nullopt;
  return Advice{
      .code = "enough_data",
      .text = fmt::format(
          "The data are {:.1f} % complete to {:.2f} Å in {}, with a multiplicity of {:.1f}.{}",
          100 * coverage.completeness, coverage.resolution, report.space_group, coverage.multiplicity,
          coverage.as_if_twinned
              ? " Twinning is not ruled out, so the targets are met in a twin's lower group too."
              : ""),
      .figures = {{"resolution", coverage.resolution},
                  {"completeness", coverage.completeness},
                  {"multiplicity", coverage.multiplicity},
                  {"frame", coverage.frame.value_or(reached - 1)}},
      .space_group = report.space_group,
      .alternatives = report.alternatives};
}

}  // namespace braggd
