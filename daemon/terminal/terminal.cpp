#include "daemon/terminal/terminal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "model/results/finished.hpp"

namespace braggd {
namespace {

std::string lattice_text(Bravais bravais, const Cell& cell) {
  return fmt::format("{} {:.1f}", name(bravais), fmt::join(cell, " "));
}

std::string or_dash(const std::optional<double>& value, int decimals = 2) {
  return value ? fmt::format("{:.{}f}", *value, decimals) : "-";
}

constexpr std::string_view shell_columns =
    "{:>14} {:>9} {:>7} {:>6} {:>7} {:>7} {:>7} {:>7} {:>7} {:>6} {:>6}\n";

/// For serial data, the table has Rsplit and CC* in place of Rmerge and Rpim.
void print_statistics(const Statistics& statistics, bool serial) {
  const auto print_shell = [&](const ShellStatistics& shell) {
    fmt::print(shell_columns, fmt::format("{:.2f} -{:5.2f}", shell.d_max, shell.d_min), shell.observations,
               shell.unique, or_dash(shell.multiplicity, 1), or_dash(100 * shell.completeness, 1),
               or_dash(shell.i_over_sigma, 1), or_dash(serial ? shell.r_split : shell.r_merge, 3),
               or_dash(shell.r_meas, 3), or_dash(serial ? shell.cc_star : shell.r_pim, 3),
               or_dash(shell.cc_half, 3), or_dash(shell.cc_anomalous, 2));
  };
  fmt::print("\n");
  fmt::print(shell_columns, "resolution, Å", "observed", "unique", "mult.", "compl.%", "I/sigma",
             serial ? "Rsplit" : "Rmerge", "Rmeas", serial ? "CC*" : "Rpim", "CC1/2", "CCano");
  std::ranges::for_each(statistics.shells, print_shell);
  fmt::print("\n");
  if (statistics.to_resolution.unique < statistics.overall.unique) {
    fmt::print("As far as there is signal\n");
    print_shell(statistics.to_resolution);
  }
  fmt::print("All the data\n");
  print_shell(statistics.overall);
}

void print_members(std::span<const MemberReport> members) {
  if (members.size() < 2) return;
  print_row("Members",
            fmt::format("{} of {} merged",
                        members.size() - std::ranges::count_if(members, &MemberReport::is_left_out),
                        members.size()));
  for (const MemberReport& member : members) {
    if (member.is_left_out()) print_row("Left out", member.name + ", since " + member.reason);
  }
}

void print_parts(std::span<const MergedPart> parts) {
  if (!parts.empty()) fmt::print("\n");
  for (const auto& [name, is_state, data] : parts) {
    const ShellStatistics within = data ? data->report.statistics.to_resolution : ShellStatistics{};
    print_row(is_state ? "State" : "Wavelength",
              fmt::format("{}: {:.1f} % complete to {:.2f} Å, multiplicity {}, CC1/2 {}", name,
                          100 * within.completeness, within.d_min, or_dash(within.multiplicity, 1),
                          or_dash(within.cc_half, 3)));
  }
}

void print_peak(std::string_view label, const MapPeaks& found) {
  if (found.peaks.empty()) return;
  const MapPeak& peak = found.peaks.front();
  print_row(label, fmt::format("the highest peak is {:.1f} sigma, {:.1f} Å from {}", peak.height_sigma,
                               peak.distance, peak.nearest_atom));
}

void print_finished(const FinishedData& data) {
  const TableShell& all = data.table.overall;
  const TableShell& outer = data.table.shells.back();
  fmt::print("\n");
  print_row("Finished", fmt::format("{:.2f} - {:.2f} Å, limited by the {}; Wilson B {} Å²", all.d_max,
                                    all.d_min, name(data.table.limited_by), or_dash(data.table.wilson_b, 1)));
  print_row(
      "", fmt::format("{:.1f} ({:.1f}) % complete, I/sigma {} ({}), CC1/2 {} ({})", 100 * all.completeness,
                      100 * outer.completeness, or_dash(all.i_over_sigma, 1), or_dash(outer.i_over_sigma, 1),
                      or_dash(all.cc_half, 3), or_dash(outer.cc_half, 3)));
  if (!data.map) return;
  print_row("First look", fmt::format("R {:.3f}, R-free {}, after a rigid-body fit alone", data.map->r_work,
                                      or_dash(data.map->r_free, 3)));
  print_peak("Fo-Fc", data.map->difference);
  print_peak("Anomalous", data.map->anomalous);
}

}  // namespace

void ProgressBar::step() {
  constexpr int width = 30;              // characters; with the counts, the line fits 80 columns
  constexpr Seconds between_draws{0.1};  // looks smooth, without slowing a fast series
  const bool last = ++done_ == frames_;
  if ((!last && Clock::now() - drawn_ < between_draws) || isatty(STDERR_FILENO) == 0) return;
  drawn_ = Clock::now();
  const auto filled = static_cast<int>(width * done_ / std::max(frames_, done_));
  // The cursor goes back to the line's start, so that a log line simply replaces the bar.
  const std::string bar = fmt::format("{:█<{}}{:░<{}} {} of {} frames, {:.1f} a second", "", filled, "",
                                      width - filled, done_, frames_, static_cast<double>(done_) / seconds());
  fmt::print(stderr, "\033[K{}\r", last ? "" : bar);
}

void print_row(std::string_view label, std::string_view value) { fmt::print("{:<12}{}\n", label, value); }

void print_totals(const SeriesTotals& totals) {
  std::vector<std::string> counts;
  for (std::size_t i = 0; i < totals.frames.size(); ++i) {
    if (i == 0 || totals.frames.at(i) > 0)
      counts.push_back(fmt::format("{} {}", totals.frames.at(i), frame_status_names.at(i)));
  }
  if (totals.not_sent > 0) counts.push_back(fmt::format("{} not sent", totals.not_sent));
  const auto with_share = [&](std::int64_t count) {
    return fmt::format("{} ({} %)", count,
                       100 * count / std::max<std::int64_t>(totals.count(FrameStatus::ok), 1));
  };
  print_row("Frames", fmt::to_string(fmt::join(counts, ", ")));
  print_row("Hits", with_share(totals.hits));
  print_row("Indexed", with_share(totals.indexed));
  print_lattice(totals.bravais, totals.cell, totals.resolution);
}

void print_lattice(std::optional<Bravais> bravais, const std::optional<Cell>& cell,
                   std::optional<double> resolution) {
  print_row("Lattice", bravais && cell ? lattice_text(*bravais, *cell) : "-");
  print_row("Resolution", resolution ? or_dash(resolution) + " Å" : "-");
}

void print_merge(const Reduction& reduction) {
  if (reduction.frames_left_out > 0)
    print_row("Left out", fmt::format("{} frames that could not be integrated", reduction.frames_left_out));
  for (std::size_t i = 1; i < reduction.forms.size(); ++i) {
    const CrystalForm& form = reduction.forms[i];
    print_row("Other form",
              fmt::format("{}, {} crystals", lattice_text(form.bravais, form.cell), form.crystals));
  }
  if (!reduction.merge) return print_row("Not merged", "since " + reduction.why_not_merged);
  const MergeReport& report = *reduction.merge;
  print_row("Space group",
            report.alternatives.empty()
                ? report.space_group
                : fmt::format("{}, or {}", report.space_group, fmt::join(report.alternatives, ", or ")));
  print_members(report.members);
  if (report.pathologies.twinning) {
    print_row("Twinning", fmt::format("{} (mean |L| {:.3f})",
                                      report.pathologies.twinning->suspected ? "suspected" : "no sign",
                                      report.pathologies.twinning->mean_l));
  }
  if (report.serial)
    print_row("Crystals",
              fmt::format("{} merged, {} rejected", report.serial->crystals, report.serial->rejected));
  print_statistics(report.statistics, report.serial.has_value());
  print_parts(report.parts);
  if (reduction.finished) print_finished(*reduction.finished);
}

void print_verdict(const Verdict& verdict) {
  fmt::print("\n");
  print_row("Verdict", fmt::format("{}: {}", name(verdict.grade), verdict.reason));
}

void print_frame_heading() { fmt::print("frame  spots  resolution  reflections  I/sigma  lattice\n"); }

void print_frame(const FrameResult& frame) {
  if (frame.status != FrameStatus::ok) {
    fmt::print("{:5}  {}\n", frame.number, name(frame.status));
  } else {
    const Lattice* lattice = frame.crystals.empty() ? nullptr : &frame.crystals.front().lattice;
    fmt::print("{:5}  {:5}  {:>10}  {:11}  {:>7}  {}\n", frame.number, frame.spots.size(),
               or_dash(frame.resolution), frame.reflections, or_dash(frame.i_over_sigma),
               lattice != nullptr ? lattice_text(lattice->bravais, lattice->cell) : "-");
  }
  std::fflush(stdout);
}

}  // namespace braggd
