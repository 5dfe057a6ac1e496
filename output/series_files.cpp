#include "output/series_files.hpp"

#include <algorithm>

namespace braggd {
namespace {

namespace fs = std::filesystem;

constexpr const char* summary_name = "summary.json";

bool is_safe(const std::string& name) {
  constexpr std::size_t longest = 200;
  const fs::path path = fs::path(name).lexically_normal();
  return !name.empty() && name.size() <= longest && path.is_relative() && *path.begin() != ".." &&
         path != "." && std::ranges::none_of(name, [](unsigned char c) { return c < ' '; });
}

std::ofstream open_for_writing(const fs::path& path) {
  std::ofstream file(path);
  if (!file) throw std::system_error(errno, std::generic_category(), path.string());
  file.exceptions(std::ios::failbit | std::ios::badbit);
  return file;
}

}  // namespace

fs::path make_series_folder(const fs::path& root, const SeriesInfo& series) {
  const std::string asked = series.settings.folder.value_or("");
  const fs::path wanted = (root / (is_safe(asked) ? asked : series.id) / "").lexically_normal().parent_path();
  fs::create_directories(wanted.parent_path());
  fs::path folder = wanted;
  for (int number = 2; fs::exists(folder) || !fs::create_directory(folder); ++number) {
    folder = wanted.string() + "-" + std::to_string(number);
  }
  return folder;
}

SeriesFiles::SeriesFiles(fs::path folder, std::int64_t first_frame)
    : folder_(std::move(folder)), next_frame_(first_frame) {
  fs::create_directories(folder_);
  fs::remove(folder_ / summary_name);  // an earlier run's must not pass for this one's
  frames_ = open_for_writing(folder_ / "frames.jsonl");
}

void SeriesFiles::add_frame(std::int64_t frame, std::string line) {
  early_lines_.emplace(frame, std::move(line));
  while (const auto next = early_lines_.extract(next_frame_)) {
    frames_ << next.mapped() << '\n';
    ++next_frame_;
  }
}

void SeriesFiles::finish(const std::string& summary) {
  frames_.close();
  const fs::path partial = folder_ / "summary.json.partial";
  std::ofstream file = open_for_writing(partial);
  file << summary << '\n';
  file.close();
  fs::rename(partial, folder_ / summary_name);
}

}  // namespace braggd
