#include "output/campaign_table.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <fstream>
#include <vector>

#include "output/file_names.hpp"
#include "output/html.hpp"
#include "output/result_folders.hpp"
#include "output/whole_file.hpp"

namespace braggd {
namespace {

struct CampaignColumn {
  const char* key;
  const char* heading;  // null for a column that only the CSV file has
  const char* pointer;  // into the summary
  int decimals{};
  double factor = 1;  // for the HTML file
};

constexpr std::array campaign_columns{
    CampaignColumn{"name", "Data set", "/name"},
    CampaignColumn{"verdict", "Verdict", "/verdict"},
    CampaignColumn{"space_group", "Space group", "/space_group"},
    CampaignColumn{"a", "a", "/cell/0", 1},
    CampaignColumn{"b", "b", "/cell/1", 1},
    CampaignColumn{"c", "c", "/cell/2", 1},
    CampaignColumn{"alpha", "α", "/cell/3", 1},
    CampaignColumn{"beta", "β", "/cell/4", 1},
    CampaignColumn{"gamma", "γ", "/cell/5", 1},
    CampaignColumn{"d_min", "Å", "/table_one/overall/d_min", 2},
    CampaignColumn{"completeness", "Compl. %", "/table_one/overall/completeness", 1, 100},
    CampaignColumn{"multiplicity", "Mult.", "/table_one/overall/multiplicity", 1},
    CampaignColumn{"i_over_sigma", "I/σ", "/table_one/overall/i_over_sigma", 1},
    CampaignColumn{"r_meas", "Rmeas", "/table_one/overall/r_meas", 3},
    CampaignColumn{"cc_half", "CC½", "/table_one/overall/cc_half", 3},
    CampaignColumn{"r_free", "Rfree", "/model/r_free", 3},
    CampaignColumn{"difference_peak_sigma", "Peak, σ", "/model/difference_peaks/0/height_sigma", 1},
    CampaignColumn{"difference_peak_atom", nullptr, "/model/difference_peaks/0/nearest_atom"},
    CampaignColumn{"verdict_reason", "Why", "/verdict_reason"},
    CampaignColumn{"report", nullptr, "/report"},
    CampaignColumn{"source", nullptr, "/source"}};

/// A click on a heading sorts by it, and a second click reverses the order. Empty cells stay last.
constexpr const char* sorting_script = R"(
const rows = [...document.querySelectorAll("tr")];
[...rows[0].cells].forEach((heading, column) => heading.addEventListener("click", () => {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const each of rows[0].cells) each.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const order = (a, b) => (a === "–") - (b === "–") || sign * (a - b || a.localeCompare(b, "en", { numeric: true }));
  rows[0].after(...rows.slice(1).sort((a, b) => order(a.cells[column].textContent, b.cells[column].textContent)));
}));
)";
constexpr const char* campaign_style = R"(
body { max-width: none; } th { cursor: pointer; } td:last-child, th:last-child { text-align: left; }
th[aria-sort=ascending]::after { content: " ▲"; } th[aria-sort=descending]::after { content: " ▼"; }
td span { padding: 0 6px; } .doubtful { background: #fdf5e3; }
)";

/// The data set's summary, with the fields that only the table has.
Json campaign_row(const CampaignEntry& entry, const std::filesystem::path& folder) {
  Json row = read_summary(folder / entry.name);
  if (row.is_null()) {
    std::string why;
    const bool failed =
        static_cast<bool>(std::getline(std::ifstream(folder / entry.name / failure_name), why));
    row = {{"verdict", failed ? Json(name(Grade::unusable)) : Json()},
           {"verdict_reason", failed ? why : "It has not been processed; run the same command again."}};
  }
  const std::filesystem::path report = std::filesystem::path(entry.name) / file_names::report_name;
  row.update({{"name", entry.name},
              {"source", entry.source.string()},
              {"report", std::filesystem::exists(folder / report) ? Json(report.string()) : Json()}});
  return row;
}

Json cell_in(const Json& row, const CampaignColumn& column) {
  const Json::json_pointer pointer(column.pointer);
  return row.contains(pointer) ? row[pointer] : Json();
}

std::string csv_field(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  return '"' + boost::replace_all_copy(value.get<std::string>(), "\"", "\"\"") + '"';
}

std::string as_link(const std::string& path) {
  std::string link;
  for (const unsigned char letter : path)
    link += std::isalnum(letter) != 0 || letter == '/' || letter == '.' || letter == '_' || letter == '-'
                ? std::string(1, static_cast<char>(letter))
                : fmt::format("%{:02X}", letter);
  return link;
}

std::vector<std::string> html_row(const Json& row) {
  std::vector<std::string> cells;
  for (const CampaignColumn& column : campaign_columns) {
    const Json value = cell_in(row, column);
    if (column.heading != nullptr)
      cells.push_back(value.is_string() ? html_words(value)
                                        : html_number(value, column.decimals, column.factor));
  }
  if (row["report"].is_string()) cells[0] = in_tag("a href=\"" + as_link(row["report"]) + '"', cells[0]);
  cells[1] = in_tag("span class=\"" + cells[1] + '"', cells[1]);
  return cells;
}

}  // namespace

CampaignCounts write_campaign_table(std::span<const CampaignEntry> entries,
                                    const std::filesystem::path& folder) {
  std::vector<std::string> keys, headings;
  for (const CampaignColumn& column : campaign_columns) {
    keys.emplace_back(column.key);
    if (column.heading != nullptr) headings.emplace_back(column.heading);
  }
  std::string csv = boost::join(keys, ",") + '\n';
  HtmlRows rows;
  CampaignCounts counts;
  for (const CampaignEntry& entry : entries) {
    const Json row = campaign_row(entry, folder);
    std::vector<std::string> fields;
    for (const CampaignColumn& column : campaign_columns) fields.push_back(csv_field(cell_in(row, column)));
    csv += boost::join(fields, ",") + '\n';
    rows.push_back(html_row(row));
    const auto* grade =
        std::ranges::find_if(grade_names, [&](const char* each) { return field(row, "verdict") == each; });
    ++(grade == grade_names.end() ? counts.not_processed : counts.by_verdict.at(grade - grade_names.begin()));
  }
  const auto [good, doubtful, unusable] = counts.by_verdict;
  const std::string totals = fmt::format(
      "{} data sets: {} good, {} doubtful, {} unusable, {} not processed. Click a heading to sort by it.",
      entries.size(), good, doubtful, unusable, counts.not_processed);
  std::filesystem::create_directories(folder);
  write_text(csv, folder / "campaign.csv");
  write_text(
      html_page("campaign", in_tag("style", campaign_style) + in_tag("h1", "Campaign") + in_tag("p", totals) +
                                in_tag(R"(div class="wide")", html_table(headings, rows)) +
                                in_tag("script", sorting_script)),
      folder / "campaign.html");
  return counts;
}

}  // namespace braggd
