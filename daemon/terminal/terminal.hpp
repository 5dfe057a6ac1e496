// Output for a terminal: a progress bar on standard error, and tables on standard output.
#pragma once

#include <cstdint>
#include <string>

#include "model/results/series.hpp"

namespace braggd {

/// Draws nothing unless standard error is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(std::int64_t frames) : frames_(frames) {}

  void step();
  [[nodiscard]] double seconds() const { return Seconds(Clock::now() - start_).count(); }

 private:
  std::int64_t frames_;
  std::int64_t done_{};
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_;
};

void print_row(std::string_view label, std::string_view value);
void print_totals(const SeriesTotals& totals);
void print_lattice(std::optional<Bravais> bravais, const std::optional<Cell>& cell,
                   std::optional<double> resolution);
/// Prints the space group and the table of merging statistics, or else why the data were not merged.
void print_merge(const Reduction& reduction);
void print_verdict(const Verdict& verdict);
void print_frame_heading();
void print_frame(const FrameResult& frame);

}  // namespace braggd
