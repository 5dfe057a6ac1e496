#include "output/stored_series.hpp"

#include <H5Cpp.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <fstream>
#include <optional>
#include <vector>

#include "output/file_names.hpp"
#include "output/messages.hpp"
#include "output/result_folders.hpp"
#include "support/open_file.hpp"

namespace braggd {
namespace {

namespace fs = std::filesystem;

constexpr std::array brief_keys{"series",     "tag",     "mode",  "start_time", "detector_series_id",
                                "complete",   "frames",  "hits",  "indexed",    "space_group",
                                "resolution", "verdict", "folder"};

bool is_plain_file(const fs::path& path) {
  std::error_code unreachable;
  return fs::is_regular_file(fs::symlink_status(path, unreachable));
}

/// Bounds the recursion of whatever walks the result.
bool is_shallow_enough(int depth, Json::parse_event_t /*event*/, const Json& /*parsed*/) {
  constexpr int deepest = 64;
  return depth < deepest;
}

bool is_for_the_list(int depth, Json::parse_event_t event, const Json& parsed) {
  if (depth != 1 || event != Json::parse_event_t::key) return is_shallow_enough(depth, event, parsed);
  const auto& key = parsed.get_ref<const std::string&>();
  return std::ranges::count(brief_keys, key) > 0 || key == "table_one" || key == "warnings" ||
         key == "settings";
}

/// A series with no summary has its id and its tag in each of its frames' messages.
Json unfinished_summary(const fs::path& folder) {
  std::string line;
  if (is_plain_file(folder / file_names::frames_name))
    std::getline(std::ifstream(folder / file_names::frames_name), line);
  const Json first = Json::parse(line, is_shallow_enough, /*allow_exceptions=*/false);
  return {{"series", field(first, "series")},
          {"tag", field(first, "tag")},
          {"mode", "unknown"},
          {"complete", false},
          {"first_frame", field(first, "frame")},
          {"verdict", "unusable"},
          {"verdict_reason",
           "The folder has no readable summary.json, so the series was cut off, or another program is still "
           "writing it; process its files again."}};
}

Json summary_in(const fs::path& folder, const Json::parser_callback_t& keeps) {
  static const Json of_nothing = [] {
    Json json = start_fields({}, std::nullopt);
    json.update(summary_fields({}, {}, {}));
    json.update({{"type", "end"},
                 {"sequence", 0},
                 {"mode", "merge"},
                 {"complete", true},
                 {"settings", Json::object()},
                 {"braggd_version", nullptr}});
    return json;
  }();
  const fs::path path = folder / file_names::summary_name;
  Json stored =
      is_plain_file(path) ? Json::parse(std::ifstream(path), keeps, /*allow_exceptions=*/false) : Json();
  if (!stored.is_object()) stored = unfinished_summary(folder);
  // The summary of `braggd merge` has no time of its own.
  if (struct stat status{}; !field(stored, "start_time").is_string() && stat(folder.c_str(), &status) == 0)
    stored["start_time"] = time_text(std::chrono::system_clock::from_time_t(status.st_mtime));
  for (const auto& item : of_nothing.items()) {
    if (field(stored, item.key().c_str()).is_null()) stored[item.key()] = item.value();
  }
  stored["folder"] = folder.string();
  return stored;
}

Grids stored_grids(const Json& stated) {
  constexpr std::int64_t most_boxes = 1000000;  // as for the setting
  Grids grids;
  for (const Json& each : stated.is_object() ? Json::array({stated}) : stated) {
    const Grid grid{each.value("columns", 0), each.value("rows", 0), each.value("snake", false),
                    each.value("vertical", false)};
    if (grid.columns > 0 && grid.rows > 0 && grid.boxes() <= most_boxes) grids.push_back(grid);
  }
  return grids;
}

SeriesRecord::Row stored_row(const Json& message) {
  if (field(message, "status") != "ok") return {};
  const int no_ice = message.value("spots_no_ice", 0);
  const bool indexed = !field(message, "lattices").empty();
  const Json& resolution = field(message, "resolution");
  return {.spots = !indexed && 2 * no_ice < message.value("spots", 0) ? 0 : no_ice,  // as in `crystal_spots`
          .resolution = resolution.is_number() ? resolution.get<float>() : 0,
          .hit = message.value("hit", false),
          .indexed = indexed};
}

void read_stored_frames(const fs::path& path, SeriesRecord& record) {
  record.messages.store = std::make_shared<OpenFile>(path);
  std::ifstream file(path);
  for (std::string line; std::getline(file, line); record.messages.count += std::ssize(line) + 1) {
    const Json message = Json::parse(line, is_shallow_enough, /*allow_exceptions=*/false);
    if (field(message, "frame") != record.first_frame + std::ssize(record.rows)) break;
    SeriesRecord::Row& row = record.rows.emplace_back(stored_row(message));
    row.offset = record.messages.count;
    row.bytes = static_cast<int>(line.size());
  }
}

void read_stored_scales(const fs::path& results, std::deque<SeriesRecord::Row>& rows) try {
  H5::Exception::dontPrint();
  const H5::Group frames = H5::H5File(results, H5F_ACC_RDONLY).openGroup("/entry/frames");
  const auto take = [&](const char* name, float FrameScale::*member) {
    if (!frames.nameExists(name)) return;
    const H5::DataSet column = frames.openDataSet(name);
    if (column.getSpace().getSimpleExtentNpoints() != std::ssize(rows) || rows.empty()) return;
    std::vector<float> values(rows.size());
    column.read(values.data(), H5::PredType::NATIVE_FLOAT);
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i].scale.*member = std::isnan(values[i]) ? 0 : values[i];
  };
  take("scale", &FrameScale::scale);
  take("b_factor", &FrameScale::b_factor);
  take("r_merge", &FrameScale::deviations);
  for (SeriesRecord::Row& row : rows) row.scale.intensities = row.scale.deviations > 0 ? 1 : 0;
} catch (const H5::Exception& error) {
  spdlog::warn("{} is damaged, so its scales are not plotted: {}", results.string(), error.getDetailMsg());
}

}  // namespace

Json stored_summary(const fs::path& folder, const std::string& id) {
  Json summary = summary_in(folder, is_shallow_enough);
  summary["series"] = id;
  return summary;
}

Json stored_brief(const fs::path& folder) { return brief_of(summary_in(folder, is_for_the_list)); }

Json brief_of(const Json& summary) {
  Json brief;
  for (const char* key : brief_keys) brief[key] = field(summary, key);
  brief["d_min"] = field(field(field(summary, "table_one"), "overall"), "d_min");
  brief["warnings"] = field(summary, "warnings").size();
  for (const char* key : {"group", "image_file"}) brief[key] = field(field(summary, "settings"), key);
  return brief;
}

std::shared_ptr<const SeriesRecord> stored_record(const fs::path& folder, const Json& summary) {
  const auto record = std::make_shared<SeriesRecord>();
  record->first_frame = std::clamp<std::int64_t>(summary.at("first_frame"), 0, max_series_frames);
  record->grids = stored_grids(field(field(summary, "settings"), "grid"));
  if (is_plain_file(folder / file_names::frames_name))
    read_stored_frames(folder / file_names::frames_name, *record);
  if (is_plain_file(folder / file_names::results_name))
    read_stored_scales(folder / file_names::results_name, record->rows);
  return record;
}

}  // namespace braggd
