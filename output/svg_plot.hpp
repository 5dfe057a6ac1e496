// A line plot as SVG, for a page that has no scripts.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace braggd {

struct PlotLine {
  std::string name;                                              // empty: it is not in the legend
  std::vector<std::pair<double, std::optional<double>>> points;  // a point without a value breaks the line
};

enum class PlotAxis {
  batch,
  frame,
  resolution
};  // a resolution is plotted as 1/d^2, and labelled in angstrom

struct Plot {
  std::string title;
  PlotAxis axis{};
  std::vector<PlotLine> lines;
  std::vector<std::pair<double, double>> shaded;  // ranges of x
  std::optional<double> includes = 0;             // a value that the y axis must reach
};

/// Empty if no point has a value. The text is not escaped.
std::string plot_svg(const Plot& plot);

}  // namespace braggd
