#include "output/html.hpp"

#include <fmt/format.h>

namespace braggd {
namespace {

constexpr const char* report_style = R"(
body { max-width: 1080px; margin: 0 auto; padding: 12px 20px 40px; color: #1c2430; background: #fff; font: 15px/1.45 system-ui, sans-serif; }
h1 { margin: 10px 0; font-size: 22px; overflow-wrap: anywhere; }
h2 { margin: 26px 0 8px; padding-bottom: 3px; border-bottom: 1px solid #d5dbe3; font-size: 17px; }
h3 { margin: 8px 0 2px; font-size: 14px; }
p, td { overflow-wrap: anywhere; }
.note { margin: 6px 0; padding: 7px 12px; border-left: 5px solid #c98a12; background: #fdf5e3; }
.note b { margin-right: 8px; }
.verdict { font-size: 17px; }
.good { border-color: #2d8a57; background: #e9f6ee; }
.unusable { border-color: #c0392b; background: #fcebe9; }
.faint { color: #5c6877; font-size: 13px; }
.halves { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)); gap: 0 36px; align-items: start; }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(300px, 1fr)); gap: 8px; }
.wide { overflow-x: auto; }
.wide { margin-top: 12px; } .wide td, .wide th { padding: 2px 5px; font-size: 13px; white-space: nowrap; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 8px; border-bottom: 1px solid #e8ecf1; text-align: right; vertical-align: top; }
th:first-child, td:first-child, .facts td { text-align: left; }
table:not(.facts) td + td, th { white-space: nowrap; }
.facts td:first-child { width: 11em; color: #5c6877; }
.plot { font-size: 11px; fill: #5c6877; }
.plot .title { font-size: 13px; font-weight: 600; fill: #1c2430; }
.plot .rule { stroke: #e3e7ed; }
.plot .shaded { fill: #f7d4cf; }
.plot .line { fill: none; stroke-width: 1.8; stroke-linecap: round; stroke-linejoin: round; }
h2 { break-after: avoid; } svg, table { break-inside: avoid; }
)";

}  // namespace

std::string html_figure(const std::optional<double>& value, int decimals, const char* unit) {
  return value ? fmt::format("{:.{}f}{}", *value, decimals, unit) : "–";
}

std::string html_words(const Json& value) { return value.is_string() ? escaped(value) : ""; }

std::string html_table(const std::vector<std::string>& headings, const HtmlRows& rows) {
  const auto row_of = [](const char* tag, const std::vector<std::string>& cells) {
    std::string text;
    for (const std::string& cell : cells) text += in_tag(tag, cell);
    return in_tag("tr", text) + '\n';
  };
  std::string text = headings.empty() ? "" : row_of("th", headings);
  for (const std::vector<std::string>& row : rows) text += row_of("td", row);
  return in_tag(headings.empty() ? R"(table class="facts")" : "table", text);
}

std::string html_number(const Json& value, int decimals, double factor) {
  return html_figure(value.is_number() ? std::optional(factor * value.get<double>()) : std::nullopt,
                     decimals);
}

std::string html_page(const std::string& title, const std::string& body) {
  return "<!doctype html>\n" +
         in_tag(
             R"(html lang="en")",
             in_tag(
                 "head",
                 R"(<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">)"
                 R"(<link rel="icon" href="data:,">)" +
                     in_tag("title", "braggd: " + title) + in_tag("style", report_style)) +
                 in_tag("body", body)) +
         '\n';
}

}  // namespace braggd
