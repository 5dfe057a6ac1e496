#include "pipeline/advice/strategist.hpp"

#include <fmt/format.h>
#include <cmath>
#include <string>
#include <utility>

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/quantile.hpp"
#include "pipeline/advice/warnings.hpp"

namespace braggd {
namespace {

std::string strategy_text(const Strategy& plan, const Targets& targets) {
  std::string text = fmt::format(
      "Collect {}° from {}°, in frames of {}° with {:.2g} times a screening frame's exposure, at {:.0f} mm. "
      "Expect "
      "{:.1f} % {}completeness to {:.2f} Å in {}, with a multiplicity of {:.1f}.",
      plan.range_deg, plan.start_deg, plan.oscillation_deg, plan.exposure_factor, plan.distance_mm,
      100 * plan.completeness, targets.anomalous ? "anomalous " : "", plan.resolution, plan.laue_group,
      plan.multiplicity);
  if (plan.laue_group_is_assumed)
    text +=
        " The Laue group or its axes are not known, so this is planned for the lowest that the lattice "
        "allows.";
  if (plan.completeness_before > 0)
    text += fmt::format(" That includes the {:.0f} % that the group has.", 100 * plan.completeness_before);
  if (!plan.reaches_target)
    text += " No range meets the targets in this orientation; turn the crystal, and collect again.";
  constexpr double rounding = 0.011;  // angstrom
  if (targets.resolution > 0 && plan.resolution > targets.resolution + rounding)
    text +=
        fmt::format(" The crystal or the detector does not reach the target of {} Å.", targets.resolution);
  if (plan.widest_oscillation_deg < plan.oscillation_deg)
    text += " Reflections will overlap on frames of any width.";
  return text;
}

Advice strategy_decision(const Strategy& plan, const Targets& targets) {
  return {.code = "strategy",
          .text = strategy_text(plan, targets),
          .figures = {{"start_deg", plan.start_deg},
                      {"range_deg", plan.range_deg},
                      {"oscillation_deg", plan.oscillation_deg},
                      {"widest_oscillation_deg", plan.widest_oscillation_deg},
                      {"distance_mm", plan.distance_mm},
                      {"exposure_factor", plan.exposure_factor},
                      {"resolution", plan.resolution},
                      {"completeness", plan.completeness},
                      {"multiplicity", plan.multiplicity},
                      {"completeness_before", plan.completeness_before}},
          .words = {{"laue_group", plan.laue_group}},
          .flags = {{"laue_group_assumed", plan.laue_group_is_assumed},
                    {"reaches_target", plan.reaches_target},
                    {"anomalous", targets.anomalous}}};
}

std::vector<Advice> advice_from(const Screening& screening, StrategyOptions options) try {
  try {
    return {strategy_decision(plan_strategy(screening, options), options.merging.targets)};
  } catch (const NotMerged& error) {
    options.merging.space_group.reset();
    return {
        {"bad_settings", std::string("The strategy leaves the space group out, since ") + error.what() + "."},
        strategy_decision(plan_strategy(screening, options), options.merging.targets)};
  }
} catch (const std::exception& error) {
  return {analysis_failed_warning(error.what())};
}

}  // namespace

void Strategist::add(const std::shared_ptr<const FrameResult>& frame) {
  constexpr std::size_t most_frames = 100;  // ample for a Wilson line, and bounds the memory
  if (has_enough_ || frame->crystals.empty()) return;
  indexed_[frame->number] = frame;
  if (indexed_.size() > most_frames) indexed_.erase(std::prev(indexed_.end()));
}

void Strategist::learn(const Snapshot& snapshot, std::span<const Lattice> lattices, std::int64_t end_frame,
                       bool last) {
  constexpr double least_sweep_deg = 5;  // a thinner slice fixes the cell poorly along the beam
  if (has_enough_ || lattices.empty() || indexed_.empty() || indexed_.begin()->first >= end_frame) return;
  const double swept_deg = std::fabs(degrees(snapshot.goniometer.step_rad)) *
                           static_cast<double>(end_frame - indexed_.begin()->first);
  if (!last && (snapshot.goniometer.wedges || swept_deg < least_sweep_deg)) return;
  has_enough_ = true;
  std::vector<std::shared_ptr<const FrameResult>> frames;
  for (const auto& [number, frame] : std::exchange(indexed_, {})) {
    if (number < end_frame) frames.push_back(frame);
  }
  // One orientation for each shot would otherwise pass for a crystal of several lattices.
  constexpr float harmless_slip = 0.04F;  // about 2 degrees, which hardly changes a range
  const auto with_one_lattice =
      std::ranges::count(frames, 1U, [](const auto& each) { return each->crystals.size(); });
  shots_disagree_ =
      snapshot.goniometer.wedges && lattices.size() > 1 && with_one_lattice == std::ssize(frames) &&
      2 * lattices[1].indexed_spots >
          lattices[0].indexed_spots / std::ssize(snapshot.goniometer.wedges->starts_rad) &&
      !is_same_lattice(reduced_axes_of(lattices[0]), reduced_axes_of(lattices[1]), harmless_slip);
  constexpr double least_turn_deg = 2;  // over less, the spots fit about any axis
  const auto [first, latest] = std::ranges::minmax(frames, {}, &FrameResult::angle_rad);
  has_tested_axis_ = degrees(latest->angle_rad - first->angle_rad) >= least_turn_deg;
  screening_ = {
      .experiment = {*snapshot.geometry, snapshot.goniometer},
      .header_distance_mm = distance_mm(series_->geometry->detector),
      .masked = snapshot.mask->masked,
      .lattice = lattices.front(),
      .spot_resolution = quantile(frames, 0.5, [](const auto& each) { return *each->resolution; }),
      .spot_radius_px = quantile(frames, 0.5, [](const auto& each) { return each->spot_radius_px; }),
      .gain = snapshot.thresholds.response.gain};
  for (const std::shared_ptr<const FrameResult>& frame : frames) {
    screening_->crystals.push_back(frame->crystals.front());
    overloads_.add(count_overloads(frame->spots, snapshot.saturation));
  }
}

std::function<std::vector<Advice>()> Strategist::take_work(std::vector<Dataset> earlier) {
  const Settings& settings = series_->settings;
  StrategyOptions options{.merging = merging_,
                          .nearest_distance_mm = settings.threshold(Threshold::min_distance),
                          .earlier = std::move(earlier)};
  // The default multiplicity is for enough_data. A strategy aims at one only if it is given.
  if (!settings.thresholds.contains(Threshold::target_multiplicity)) options.merging.targets.multiplicity = 0;
  if (const double tolerable = settings.threshold(Threshold::overload_warning);
      overloads_.share() > tolerable)
    options.most_exposure_factor = overloads_.factor_for(tolerable);
  return [screening = *std::exchange(screening_, std::nullopt), options, disagree = shots_disagree_,
          tested = has_tested_axis_]() -> std::vector<Advice> {
    if (disagree)
      return {{"implausible_header",
               "The shots show the crystal in different orientations, so there is no strategy. Check their "
               "angles, and that the crystal has not moved."}};
    std::vector<Advice> advice = advice_from(screening, options);
    if (Advice& decision = advice.back(); decision.is_decision()) {
      decision.flags["axis_tested"] = tested;
      if (!tested)
        decision.text += " The shots are all at one angle, so this trusts the stated rotation axis.";
    }
    return advice;
  };
}

}  // namespace braggd
