#include "daemon/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace braggd {
namespace {

std::string lattice_text(Bravais bravais, const Cell& cell) {
  return fmt::format("{} {:.1f}", name(bravais), fmt::join(cell, " "));
}

std::string or_dash(const std::optional<double>& value) {
  return value ? fmt::format("{:.2f}", *value) : "-";
}

}  // namespace

void ProgressBar::step() {
  constexpr int width = 30;
  constexpr Seconds between_draws{0.1};
  const bool last = ++done_ == frames_;
  if ((!last && Clock::now() - drawn_ < between_draws) || isatty(STDERR_FILENO) == 0) return;
  drawn_ = Clock::now();
  const auto filled = static_cast<int>(width * done_ / frames_);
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
  const auto with_share = [&](std::int64_t count) {
    return fmt::format("{} ({} %)", count,
                       100 * count / std::max<std::int64_t>(totals.count(FrameStatus::ok), 1));
  };
  print_row("Frames", fmt::to_string(fmt::join(counts, ", ")));
  print_row("Hits", with_share(totals.hits));
  print_row("Indexed", with_share(totals.indexed));
  print_row("Lattice", totals.bravais && totals.cell ? lattice_text(*totals.bravais, *totals.cell) : "-");
  print_row("Resolution", totals.resolution ? or_dash(totals.resolution) + " Å" : "-");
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
