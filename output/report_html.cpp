#include "output/report_html.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>

#include "output/density_svg.hpp"
#include "output/finished_fields.hpp"
#include "output/html.hpp"
#include "output/markup.hpp"
#include "output/report_plots.hpp"

namespace braggd {
namespace {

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

std::string members_section(const Json& members) {
  if (members.size() < 2) return "";
  HtmlRows rows;
  for (const Json& member : members) {
    const Json& cell = member["cell"];
    rows.push_back(
        {html_words(member["name"]),
         cell.is_array() ? fmt::format("{:.1f}", fmt::join(cell.get<std::vector<double>>(), " ")) : "–",
         html_number(member["cc"], 3), html_number(member["delta_cc_half"], 4),
         html_number(member["cluster"], 0), member["left_out"] == true ? "<b>left out</b>" : "merged"});
  }
  return in_tag("h2", "Members") +
         in_tag(R"(div class="wide")",
                html_table({"Name", "Cell", "CC with the others", "ΔCC½", "Cluster", ""}, rows));
}

std::string parts_section(const char* title, const Json& parts) {
  HtmlRows rows;
  for (const Json& part : parts) {
    const Json& all = field(part["table_one"], "overall");
    const Json& peak = element(field(part, "difference_peaks"), 0);
    rows.push_back({html_words(part["name"]), html_number(field(all, "completeness"), 1, 100),
                    html_number(field(all, "multiplicity"), 1), html_number(field(all, "i_over_sigma"), 1),
                    html_number(field(all, "cc_half"), 3), html_number(field(all, "cc_anomalous"), 2),
                    peak.is_null() ? "–"
                                   : html_number(peak["height_sigma"], 1) + " σ by " +
                                         html_words(peak["nearest_atom"])});
  }
  if (rows.empty()) return "";
  return in_tag("h2", title) +
         in_tag(R"(div class="wide")",
                html_table({"Name", "Compl. %", "Mult.", "I/σ", "CC½", "CC anom.", "Highest difference peak"},
                           rows));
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
  body += parts_section("States", field(summary, "states")) +
          parts_section("Wavelengths", field(summary, "wavelengths")) +
          members_section(field(field(summary, "merging"), "members"));
  if (data != nullptr)
    body += plots_section("By resolution", plots_by_resolution(data->table)) + shells_html(data->table);
  body += plots_section("By frame", plots_by_frame(reduced, frames));
  if (data != nullptr && !data->left_out.empty())
    body += in_tag(R"(p class="faint")", "The shaded batches are not in final.mtz.");
  body += in_tag("h2", "How it was made") +
          html_table({}, {{"Program", "braggd " BRAGGD_VERSION},
                          {"From", escaped(provenance.source())},
                          {"Settings", in_tag("code", escaped(to_text(provenance.settings)))}});
  return html_page(name, body);
}

}  // namespace braggd
