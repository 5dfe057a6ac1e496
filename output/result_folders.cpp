#include "output/result_folders.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <algorithm>
#include <array>
#include <boost/crc.hpp>
#include <fstream>
#include <regex>
#include <set>

#include "output/file_names.hpp"
#include "output/whole_file.hpp"

namespace braggd {
namespace {

namespace fs = std::filesystem;
using namespace file_names;

bool is_result_name(const std::string& name) {
  static const std::regex stream_name(R"(crystals(-\d+|-stray)?\.stream)");
  constexpr std::array names{summary_name,          results_name, merged_name, unmerged_name, final_mtz_name,
                             final_cif_name,        maps_name,    fitted_name, report_name,   ispyb_name,
                             refined_geometry_name, frames_name,  density_name};
  return std::ranges::count(names, name) > 0 || std::regex_match(name, stream_name);
}

fs::path make_new_folder(const fs::path& wanted) {
  fs::create_directories(wanted.parent_path());
  fs::path folder = wanted;
  for (int number = 2; fs::exists(fs::symlink_status(folder)) || !fs::create_directory(folder); ++number) {
    folder = wanted.string() + "-" + std::to_string(number);
  }
  return folder;
}

}  // namespace

bool lies_under(const fs::path& path, const fs::path& root) {
  const fs::path relative = fs::weakly_canonical(path).lexically_relative(fs::weakly_canonical(root));
  return !relative.empty() && *relative.begin() != "..";
}

bool is_safe_folder_name(const std::string& name) {
  constexpr std::size_t max_length = 200;  // leaves room for a suffix within the usual limit of 255 bytes
  const fs::path path = fs::path(name).lexically_normal();
  return !name.empty() && name.size() <= max_length && path.is_relative() && *path.begin() != ".." &&
         path != "." && *path.begin() != groups_name && *path.begin() != ended_groups_name &&
         std::ranges::none_of(name, [](unsigned char c) { return c < ' '; });
}

fs::path make_series_folder(const fs::path& root, const SeriesInfo& series) {
  fs::create_directories(root);
  if (const std::string asked = series.settings.folder.value_or(""); is_safe_folder_name(asked)) {
    const fs::path wanted = root / (fs::path(asked) / "").lexically_normal().parent_path();
    try {
      if (lies_under(wanted.parent_path(), root)) return make_new_folder(wanted);
    } catch (const fs::filesystem_error&) {
      // The folder cannot be made, perhaps because a file has its name. The series' id is used instead.
    }
  }
  return make_new_folder(root / series.id);
}

std::string as_folder_name(const std::string& name) {
  constexpr std::size_t longest = 200;  // leaves room for a suffix within the usual limit of 255 bytes
  std::string safe;
  for (const unsigned char letter : name) {
    const bool is_plain = letter >= ' ' && letter != '/' && letter != '%' && letter != '\x7f' &&
                          (letter != '.' || !safe.empty());
    safe += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  if (safe.size() <= longest) return safe;
  boost::crc_32_type checksum;
  checksum.process_bytes(name.data(), name.size());
  return fmt::format("{}-{:08x}", safe.substr(0, longest), checksum.checksum());
}

Json read_summary(const fs::path& folder) {
  std::error_code unreachable;
  if (!fs::is_regular_file(folder / summary_name, unreachable)) return nullptr;
  const Json summary =
      Json::parse(std::ifstream(folder / summary_name), /*cb=*/nullptr, /*allow_exceptions=*/false);
  return summary.is_object() ? summary : Json();
}

/// A file such as merged_light.mtz is a result only if the summary names it, since users have such files too.
std::vector<std::string> result_files(const fs::path& folder) {
  const Json summary = read_summary(folder);
  std::set<Json> of_parts;
  for (const char* kind : {"states", "wavelengths"}) {
    for (const Json& part : field(summary, kind))
      of_parts.insert(field(part, "files").begin(), field(part, "files").end());
  }
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!entry.is_symlink() && entry.is_regular_file() && (is_result_name(name) || of_parts.contains(name)))
      names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

void clear_results(const fs::path& folder) {
  fs::create_directories(folder);
  const std::vector<std::string> names = result_files(folder);
  // summary.json is removed first, because its presence says that the other files are complete.
  if (fs::remove(folder / summary_name)) spdlog::warn("replacing the results in {}", folder.string());
  for (const std::string& name : names) fs::remove(folder / name);
}

void clear_partial_results(const fs::path& folder) {
  for (const fs::path& path : std::vector<fs::path>(fs::directory_iterator(folder), {})) {
    if (path == partial_path(folder / path.stem()) &&
        (is_result_name(path.stem()) || path.stem().extension() == ".mtz"))
      fs::remove(path);
  }
}

}  // namespace braggd
