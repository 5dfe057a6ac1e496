#include "output/report_html.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>

#include "output/density_svg.hpp"
#include "output/finished_fields.hpp"
#include "output/markup.hpp"
#include "output/report_plots.hpp"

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

/// Rows of cells, each of which is markup already.
using HtmlRows = std::vector<std::vector<std::string>>;

std::string html_figure(const std::optional<double>& value, int decimals, const char* unit = "") {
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

std::string html_note(const std::string& classes, std::string code, const std::string& text) {
  boost::replace_all(code, "_", " ");
  if (!code.empty()) code.front() = static_cast<char>(std::toupper(code.front()));
  return in_tag("p class=\"note " + classes + '"', in_tag("b", code) + ' ' + text) + '\n';
}

std::string verdict_section(const Json& summary) {
  const std::string verdict = html_words(field(summary, "verdict"));
  std::string text = html_note("verdict " + verdict, verdict, html_words(field(summary, "verdict_reason")));
  for (const Json& warning : field(summary, "warnings"))
    text += html_note("", html_words(warning["code"]), html_words(warning["text"]));
  if (const std::string why = html_words(field(summary, "not_merged")); !why.empty())
    text += html_note("", "not merged", "The data were not merged, since " + why + '.');
  return text;
}

HtmlRows crystal_facts(const Json& summary) {
  HtmlRows rows;
  if (const Json& group = field(summary, "space_group"); group.is_string()) {
    std::string names = html_words(group);
    for (const Json& other : field(summary, "space_group_alternatives")) names += ", or " + html_words(other);
    rows.push_back({"Space group", names});
  }
  if (const Json& cell = field(summary, "cell"); cell.is_array())
    rows.push_back(
        {"Cell, Å and °", fmt::format("{:.2f}", fmt::join(cell.get<std::vector<double>>(), " &nbsp;"))});
  if (const Json& frames = field(summary, "frames"); frames.is_object())
    rows.push_back({"Frames", fmt::format("{} analysed, {} hits, {} indexed", frames["ok"].dump(),
                                          summary["hits"].dump(), summary["indexed"].dump())});
  if (const Json& geometry = field(summary, "geometry"); geometry.is_object())
    rows.push_back(
        {"Detector", fmt::format("at {:.1f} mm; beam at {:.1f} pixels", geometry["distance_mm"].get<double>(),
                                 fmt::join(geometry["beam_centre_px"].get<std::vector<double>>(), ", "))});
  return rows;
}

std::string left_out_text(const FinishedData& data) {
  constexpr std::array reasons{"", "they disagree with the rest", "too weak", "nothing was measured"};
  std::vector<std::string> ranges;
  for (const FrameRange& range : data.left_out)
    ranges.push_back(fmt::format("{}–{} ({})", range.first_frame + range.batch_offset,
                                 range.last_frame + range.batch_offset,
                                 reasons.at(static_cast<std::size_t>(range.fault))));
  return ranges.empty() ? "none" : fmt::to_string(fmt::join(ranges, ", "));
}

void add_finished_facts(HtmlRows& rows, const FinishedData& data, const MergeReport& report) {
  constexpr std::array causes{"where the signal ends",
                              "set by the detector; the crystal may diffract further", "as it was given"};
  const TableOne& table = data.table;
  const auto& [a, b, c] = table.resolution_by_axis;
  if (data.wavelength > 0) rows.push_back({"Wavelength", html_figure(data.wavelength, 4, " Å")});
  rows.push_back({"Resolution", report.agreement.signal == Signal::absent
                                    ? "none, since the data have no signal"
                                    : fmt::format("<b>{:.2f} Å</b>, {}", table.overall.d_min,
                                                  causes.at(static_cast<std::size_t>(table.limited_by)))});
  rows.push_back({"Along a*, b*, c*",
                  fmt::format("{}, {}, {} Å", html_figure(a, 2), html_figure(b, 2), html_figure(c, 2))});
  rows.push_back({"Wilson B", html_figure(table.wilson_b, 1, " Å²")});
  rows.push_back({"Anomalous signal", table.anomalous_resolution
                                          ? "to " + html_figure(table.anomalous_resolution, 2, " Å")
                                          : "none seen"});
  if (const std::optional<Twinning>& twinning = report.pathologies.twinning)
    rows.push_back(
        {"Twinning", fmt::format("{}; the mean |L| is {:.3f}, where 0.5 is usual",
                                 twinning->suspected ? "suspected" : "no sign", twinning->mean_l)});
  if (report.serial) {
    rows.push_back({"Crystals",
                    fmt::format("{} merged, {} rejected", report.serial->crystals, report.serial->rejected)});
  } else {
    if (report.errors.systematic > 0)
      rows.push_back({"ISa", html_figure(1 / std::sqrt(report.errors.systematic), 1)});
    rows.push_back({"Batches left out", left_out_text(data)});
  }
  for (const ReferenceUse& use : data.references) {
    std::vector<const char*> gave;
    if (use.gave_symmetry) gave.push_back("space group");
    if (use.gave_indexing) gave.push_back("indexing");
    if (use.gave_flags) gave.push_back("free flags");
    if (use.gave_model) gave.push_back("phases");
    rows.push_back(
        {"Reference", fmt::format("{}: {}", escaped(std::filesystem::path(use.file).filename()),
                                  gave.empty() ? "not used" : fmt::to_string(fmt::join(gave, ", ")))});
  }
}

/// A shell's figures, each with its name in Table 1 and its heading in the table of shells.
std::vector<std::array<std::string, 3>> shell_figures(const TableShell& shell) {
  return {{"Resolution, Å", "Å", fmt::format("{:.2f}–{:.2f}", shell.d_max, shell.d_min)},
          {"Observations", "Observed", std::to_string(shell.observations)},
          {"Unique reflections", "Unique", std::to_string(shell.unique)},
          {"Completeness, %", "Compl. %", html_figure(100 * shell.completeness, 1)},
          {"Multiplicity", "Mult.", html_figure(shell.multiplicity, 1)},
          {"Mean I/σ", "I/σ", html_figure(shell.i_over_sigma, 1)},
          {"R<sub>merge</sub>", "R<sub>merge</sub>", html_figure(shell.r_merge, 3)},
          {"R<sub>meas</sub>", "R<sub>meas</sub>", html_figure(shell.r_meas, 3)},
          {"R<sub>pim</sub>", "R<sub>pim</sub>", html_figure(shell.r_pim, 3)},
          {"R<sub>split</sub>", "R<sub>split</sub>", html_figure(shell.r_split, 3)},
          {"CC½", "CC½", html_figure(shell.cc_half, 3)},
          {"Anomalous completeness, %", "Anom. %", html_figure(100 * shell.anomalous_completeness, 1)},
          {"Anomalous multiplicity", "Anom. mult.", html_figure(shell.anomalous_multiplicity, 1)},
          {"Anomalous CC½", "CC anom.", html_figure(shell.cc_anomalous, 2)},
          {"Anomalous |ΔI|/σ", "|ΔI|/σ", html_figure(shell.anomalous_signal, 2)}};
}

std::string table_one_html(const TableOne& table) {
  HtmlRows rows;
  for (const auto& [name, heading, value] : shell_figures(table.overall)) rows.push_back({name, value});
  for (const TableShell& shell : {table.shells.front(), table.shells.back()}) {
    for (std::size_t i = 0; const auto& [name, heading, value] : shell_figures(shell))
      rows[i++].push_back(value);
  }
  return html_table({"", "Overall", "Inner shell", "Outer shell"}, rows);
}

std::string shells_html(const TableOne& table) {
  std::vector<std::string> headings;
  for (const auto& [name, heading, value] : shell_figures(table.overall)) headings.push_back(heading);
  HtmlRows rows;
  for (const TableShell& shell : table.shells) {
    rows.emplace_back();
    for (const auto& [name, heading, value] : shell_figures(shell)) rows.back().push_back(value);
  }
  return in_tag(R"(div class="wide")", html_table(headings, rows));
}

std::string peaks_html(const char* title, const MapPeaks& found) {
  HtmlRows rows;
  for (const auto& [height, at, atom, distance] : found.peaks)
    rows.push_back({escaped(atom), html_figure(distance, 1), html_figure(height, 1),
                    fmt::format("{:.1f}, {:.1f}, {:.1f}", at.x, at.y, at.z)});
  return in_tag(
      "div",
      in_tag("h3", title) +
          (rows.empty() ? in_tag("p", "There are none.")
                        : html_table({"Nearest atom", "Distance, Å", "Height, σ", "Position, Å"}, rows)));
}

std::string first_map_section(const FirstMap& map) {
  return in_tag("h2", "First map") +
         in_tag("p", fmt::format("R is <b>{:.3f}</b> and R<sub>free</sub> is <b>{}</b>, after the model "
                                 "moved by {:.2f} Å. {}",
                                 map.r_work, html_figure(map.r_free, 3), map.rms_shift, first_look_note)) +
         density_svg(map) +
         in_tag(R"(div class="halves")", peaks_html("Difference peaks", map.difference) +
                                             peaks_html("Anomalous peaks", map.anomalous)) +
         in_tag(
             R"(p class="faint")",
             "Noise alone gives peaks of 4 to 5 σ. To see the maps, open fitted.pdb and maps.mtz in Coot.");
}

std::string plots_section(const char* title, const std::vector<Plot>& plots) {
  std::string pictures;
  for (const Plot& plot : plots) pictures += plot_svg(plot);
  return pictures.empty() ? "" : in_tag("h2", title) + in_tag(R"(div class="plots")", pictures);
}

}  // namespace

std::string report_html(const Json& summary, const SeriesReduced& reduced, const FrameTrace& frames,
                        const Provenance& provenance) {
  const FinishedData* const data = reduced.finished.get();
  std::string name = html_words(field(summary, "tag"));
  if (name.empty()) name = escaped(provenance.source());
  HtmlRows facts = crystal_facts(summary);
  if (data != nullptr) add_finished_facts(facts, *data, reduced.merged->report);
  std::string overview =
      facts.empty() ? "" : in_tag("div", in_tag("h2", "The data set") + html_table({}, facts));
  if (data != nullptr) overview += in_tag("div", in_tag("h2", "Table 1") + table_one_html(data->table));

  std::string body =
      in_tag("h1", name) + verdict_section(summary) + in_tag(R"(div class="halves")", overview);
  if (data != nullptr && data->map) body += first_map_section(*data->map);
  if (data != nullptr)
    body += plots_section("By resolution", plots_by_resolution(data->table)) + shells_html(data->table);
  body += plots_section("By frame", plots_by_frame(reduced, frames));
  if (data != nullptr && !data->left_out.empty())
    body += in_tag(R"(p class="faint")", "The shaded batches are not in final.mtz.");
  body += in_tag("h2", "How it was made") +
          html_table({}, {{"Program", "braggd " BRAGGD_VERSION},
                          {"From", escaped(provenance.source())},
                          {"Settings", in_tag("code", escaped(to_text(provenance.settings)))}});
  return "<!doctype html>\n" +
         in_tag(
             R"(html lang="en")",
             in_tag(
                 "head",
                 R"(<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">)"
                 R"(<link rel="icon" href="data:,">)" +
                     in_tag("title", "braggd: " + name) + in_tag("style", report_style)) +
                 in_tag("body", body)) +
         '\n';
}

}  // namespace braggd
