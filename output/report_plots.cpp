#include "output/report_plots.hpp"

#include <functional>

namespace braggd {
namespace {

template <class Value>
PlotLine shell_line(const TableOne& table, const char* name, Value value) {
  PlotLine line{name};
  for (const TableShell& shell : table.shells)
    line.points.emplace_back((1 / square(shell.d_max) + 1 / square(shell.d_min)) / 2,
                             std::invoke(value, shell));
  return line;
}

PlotLine block_line(const FinishedData& data, std::optional<double> FrameRange::*value) {
  PlotLine line;
  std::optional<std::int64_t> next;
  for (const FrameRange& block : data.blocks) {
    const std::int64_t first = block.first_frame + block.batch_offset;
    const double middle = static_cast<double>(first) + static_cast<double>(block.frames() - 1) / 2;
    if (next != first) line.points.emplace_back(first, std::nullopt);
    line.points.emplace_back(middle, block.*value);
    next = first + block.frames();
  }
  return line;
}

/// One line for each sweep, through the means of a few frames at a time.
std::vector<PlotLine> scale_lines(const MergedData& merged, float FrameScale::*value) {
  constexpr std::size_t most_points = 200;  // of all the sweeps together
  std::size_t frames = 0;
  for (const ScaledSweep& scaled : merged.sweeps) frames += scaled.scales.size();
  const std::size_t step = divide_up(frames, most_points);
  std::vector<PlotLine> lines;
  for (const ScaledSweep& scaled : merged.sweeps) {
    PlotLine& line = lines.emplace_back();
    for (std::size_t first = 0; first < scaled.scales.size(); first += step) {
      const std::size_t count = std::min(step, scaled.scales.size() - first);
      double sum = 0;
      for (std::size_t i = first; i < first + count; ++i) sum += scaled.scales[i].*value;
      line.points.emplace_back(static_cast<double>(scaled.sweep.first_frame + scaled.batch_offset) +
                                   static_cast<double>(2 * first + count - 1) / 2,
                               sum / static_cast<double>(count));
    }
  }
  return lines;
}

PlotLine trace_line(const FrameTrace& frames, double FrameTrace::Bin::*sum, double factor) {
  PlotLine line;
  for (const FrameTrace::Bin& bin : frames.bins())
    line.points.emplace_back(
        static_cast<double>(bin.first_frame) + static_cast<double>(bin.frames - 1) / 2,
        bin.analysed > 0 ? std::optional(factor * (bin.*sum) / bin.analysed) : std::nullopt);
  return line;
}

}  // namespace

std::vector<Plot> plots_by_resolution(const TableOne& table) {
  using Shell = const TableShell&;
  constexpr PlotAxis axis = PlotAxis::resolution;
  const auto log_intensity = [](Shell shell) {
    return shell.mean_intensity > 0 ? std::optional(std::log(*shell.mean_intensity)) : std::nullopt;
  };
  return {{"CC½",
           axis,
           {shell_line(table, "mean", &TableShell::cc_half),
            shell_line(table, "anomalous", &TableShell::cc_anomalous)}},
          {"Mean I/σ", axis, {shell_line(table, "", &TableShell::i_over_sigma)}},
          {"R",
           axis,
           {shell_line(table, "meas", &TableShell::r_meas), shell_line(table, "pim", &TableShell::r_pim),
            shell_line(table, "split", &TableShell::r_split)}},
          {"Completeness, %",
           axis,
           {shell_line(table, "all", [](Shell shell) { return 100 * shell.completeness; }),
            shell_line(table, "anomalous", [](Shell shell) { return 100 * shell.anomalous_completeness; })}},
          {"Multiplicity",
           axis,
           {shell_line(table, "all", &TableShell::multiplicity),
            shell_line(table, "anomalous", &TableShell::anomalous_multiplicity)}},
          {.title = "Wilson plot, ln ⟨I⟩",
           .axis = axis,
           .lines = {shell_line(table, "", log_intensity)},
           .includes = std::nullopt}};
}

std::vector<Plot> plots_by_frame(const SeriesReduced& reduced, const FrameTrace& frames) {
  std::vector<Plot> plots{{"Spots", PlotAxis::frame, {trace_line(frames, &FrameTrace::Bin::spots, 1)}}};
  if (!reduced.finished || reduced.finished->blocks.empty()) {
    plots.push_back(
        {"Frames indexed, %", PlotAxis::frame, {trace_line(frames, &FrameTrace::Bin::indexed, 100)}});
    return plots;
  }
  const FinishedData& data = *reduced.finished;
  std::vector<std::pair<double, double>> left_out;
  for (const FrameRange& range : data.left_out)
    left_out.emplace_back(static_cast<double>(range.first_frame + range.batch_offset) - 0.5,
                          static_cast<double>(range.last_frame + range.batch_offset) + 0.5);
  constexpr PlotAxis axis = PlotAxis::batch;
  constexpr double noticeable_loss = -0.01;  // keeps the noise of sound data from filling the plot
  plots.push_back({"Scale", axis, scale_lines(*reduced.merged, &FrameScale::scale), left_out});
  plots.push_back({"Relative B, Å²", axis, scale_lines(*reduced.merged, &FrameScale::b_factor), left_out});
  plots.push_back({"I/σ of an observation", axis, {block_line(data, &FrameRange::i_over_sigma)}, left_out});
  plots.push_back({"Rmerge", axis, {block_line(data, &FrameRange::r_merge)}, left_out});
  plots.push_back({"ΔCC½", axis, {block_line(data, &FrameRange::delta_cc_half)}, left_out, noticeable_loss});
  return plots;
}

}  // namespace braggd
