#include "output/svg_plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace braggd {
namespace {

// The picture's size and its margins, in pixels.
constexpr double plot_width = 340, plot_height = 220;
constexpr double plot_left = 46, plot_right = 328, plot_top = 30, plot_bottom = 184;

/// A range of values, and the pixels that show its ends.
struct PlotScale {
  double from_px{}, to_px{};
  double least = INFINITY, most = -INFINITY;

  void include(double value) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  [[nodiscard]] double px(double value) const {
    return std::lerp(from_px, to_px, (value - least) / (most - least));
  }

  /// 1, 2 or 5 times a power of ten, for about five ticks.
  [[nodiscard]] double tick_step() const {
    const double rough = (most - least) / 5;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    for (const double factor : {1, 2, 5}) {
      if (factor * power >= rough) return factor * power;
    }
    return 10 * power;
  }

  [[nodiscard]] std::vector<double> ticks(double step) const {
    constexpr double rounding = 1e-6;
    std::vector<double> values;
    for (auto i = std::llround(std::ceil(least / step - rounding));
         static_cast<double>(i) <= most / step + rounding; ++i)
      values.push_back(static_cast<double>(i) * step);
    return values;
  }
};

std::string plot_label(double x, double y, const char* anchor, const std::string& text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor, text);
}

std::string plot_axes(const PlotScale& x, const PlotScale& y, double y_step, PlotAxis axis) {
  constexpr double gap = 5, line_height = 14, resolution_ticks = 5;
  std::string svg;
  for (const double value : y.ticks(y_step))
    svg += fmt::format(R"(<path class="rule" d="M{} {:.1f}H{}"/>)", plot_left, y.px(value), plot_right) +
           plot_label(plot_left - gap, y.px(value) + gap - 1, "end", fmt::format("{:g}", value));
  for (const double value :
       x.ticks(axis == PlotAxis::resolution ? x.most / resolution_ticks : std::max(x.tick_step(), 1.0)))
    svg += fmt::format(R"(<path class="rule" d="M{:.1f} {}V{}"/>)", x.px(value), plot_top, plot_bottom) +
           plot_label(x.px(value), plot_bottom + line_height, "middle",
                      axis != PlotAxis::resolution ? fmt::format("{:.0f}", value)
                      : value > 0                  ? fmt::format("{:.2f}", 1 / std::sqrt(value))
                                                   : "∞");
  constexpr std::array names{"batch", "frame", "resolution, Å"};
  return svg + plot_label((plot_left + plot_right) / 2, plot_bottom + 2 * line_height + 2, "middle",
                          names.at(static_cast<std::size_t>(axis)));
}

/// Each point begins with a step of no length, whose round end shows even a lone point.
std::string plot_path(const PlotLine& line, const PlotScale& x, const PlotScale& y, const char* colour) {
  std::string path;
  bool is_broken = true;
  for (const auto& [place, value] : line.points) {
    if (value)
      path += fmt::format("{}{:.1f} {:.1f}{}", is_broken ? 'M' : 'L', x.px(place), y.px(*value),
                          is_broken ? "h0" : "");
    is_broken = !value;
  }
  return fmt::format(R"(<path class="line" stroke="{}" d="{}"/>)", colour, path);
}

}  // namespace

std::string plot_svg(const Plot& plot) {
  PlotScale x{plot_left, plot_right};
  PlotScale y{plot_bottom, plot_top};
  for (const PlotLine& line : plot.lines) {
    for (const auto& [place, value] : line.points) {
      x.include(place);
      if (value) y.include(*value);
    }
  }
  if (!std::isfinite(y.most - y.least)) return "";
  if (plot.includes) y.include(*plot.includes);
  if (plot.axis == PlotAxis::resolution) x.include(0);
  for (PlotScale* scale : {&x, &y}) {
    if (scale->least == scale->most) scale->most += 1;
  }
  const double y_step = y.tick_step();
  y.least = std::floor(y.least / y_step) * y_step;
  y.most = std::ceil(y.most / y_step) * y_step;

  std::string svg = fmt::format(R"(<svg class="plot" viewBox="0 0 {} {}" role="img"><title>{}</title>)",
                                plot_width, plot_height, plot.title);
  for (const auto& [first, last] : plot.shaded)
    svg += fmt::format(R"(<path class="shaded" d="M{:.1f} {}H{:.1f}V{}H{:.1f}z"/>)",
                       x.px(std::max(first, x.least)), plot_top, x.px(std::min(last, x.most)), plot_bottom,
                       x.px(std::max(first, x.least)));
  svg += plot_axes(x, y, y_step, plot.axis);
  constexpr std::array colours{"#1668b4", "#c8571b", "#2d8a57"};  // told apart by colour-blind readers too
  std::string legend;
  std::size_t colour = 0;
  for (const PlotLine& line : plot.lines) {
    svg += plot_path(line, x, y, colours.at(colour % colours.size()));
    if (!line.name.empty())
      legend += fmt::format(R"(<tspan dx="10" fill="{}">{}</tspan>)", colours.at(colour++ % colours.size()),
                            line.name);
  }
  return svg + fmt::format(R"(<text x="{}" y="18"><tspan class="title">{}</tspan>{}</text></svg>)", plot_left,
                           plot.title, legend);
}

}  // namespace braggd
