#include "output/series_files.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <regex>
#include "output/crystfel_stream.hpp"
#include "output/mtz_files.hpp"
#include "output/results_file.hpp"
#include "output/whole_file.hpp"

namespace braggd {
namespace {

namespace fs = std::filesystem;

constexpr const char* frames_name = "frames.jsonl";
constexpr const char* summary_name = "summary.json";
constexpr const char* results_name = "results.h5";
constexpr const char* merged_name = "merged.mtz";
constexpr const char* unmerged_name = "unmerged.mtz";

bool is_result_name(const std::string& name) {
  static const std::regex stream_name(R"(crystals(-\d+|-stray)?\.stream)");
  return name == summary_name || name == results_name || name == merged_name || name == unmerged_name ||
         std::regex_match(name, stream_name);
}

bool lies_under(const fs::path& path, const fs::path& root) {
  const fs::path relative = fs::weakly_canonical(path).lexically_relative(fs::weakly_canonical(root));
  return !relative.empty() && *relative.begin() != "..";
}

const fs::path& cleared(const fs::path& folder) {
  clear_results(folder);
  return folder;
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

bool is_safe_folder_name(const std::string& name) {
  constexpr std::size_t max_length = 200;  // leaves room for a suffix within the usual limit of 255 bytes
  const fs::path path = fs::path(name).lexically_normal();
  return !name.empty() && name.size() <= max_length && path.is_relative() && *path.begin() != ".." &&
         path != "." && std::ranges::none_of(name, [](unsigned char c) { return c < ' '; });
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

void clear_results(const fs::path& folder) {
  fs::create_directories(folder);
  // summary.json is removed first, because its presence says that the other files are complete.
  if (fs::remove(folder / summary_name)) spdlog::warn("replacing the results in {}", folder.string());
  for (const fs::path& path : std::vector<fs::path>(fs::directory_iterator(folder), {})) {
    if (is_result_name(path.filename())) fs::remove(path);
  }
}

void write_merged_files(const MergedData& data, const fs::path& folder) {
  write_merged_mtz(data, folder / merged_name);
  if (data.observations.count > 0) write_unmerged_mtz(data, folder / unmerged_name);
}

void write_summary(const std::string& summary, const fs::path& folder) {
  write_whole(folder / summary_name, [&](std::ofstream& file) { file << summary << '\n'; });
}

SeriesFiles::SeriesFiles(fs::path folder, const SeriesInfo& series)
    : folder_(std::move(folder)),
      series_(series),
      frames_(cleared(folder_) / frames_name),
      next_frame_(series.first_frame) {
  results_ = std::make_unique<ResultsFile>(partial_path(folder_ / results_name), series);
}

SeriesFiles::~SeriesFiles() = default;

void SeriesFiles::add_frame(FrameResult frame, std::string line) {
  const std::int64_t number = frame.number;
  early_frames_[number] = {std::move(frame), std::move(line)};
  while (const auto next = early_frames_.extract(next_frame_)) {
    frames_.add(next.mapped().second);
    results_->add_frame(std::move(next.mapped().first));
    ++next_frame_;
  }
}

void SeriesFiles::add_reflections(std::span<const SweepReflection> reflections) {
  results_->add_reflections(reflections);
}

void SeriesFiles::finish(const SeriesTotals& totals) {
  frames_.close();
  if (reduced_.merged) write_merged_files(*reduced_.merged, folder_);
  if (reduced_.stills) write_crystfel_streams(*reduced_.stills, series_, folder_);
  results_->finish(totals, reduced_);
  results_.reset();
  fs::rename(partial_path(folder_ / results_name), folder_ / results_name);
}

void SeriesFiles::give_up() {
  results_.reset();
  for (const fs::path& path : std::vector<fs::path>(fs::directory_iterator(folder_), {})) {
    if (path == partial_path(folder_ / path.stem()) && is_result_name(path.stem())) fs::remove(path);
  }
  frames_.flush();
}

void SeriesFiles::discard() {
  results_.reset();
  std::error_code ignored;
  for (const fs::path& path : {folder_ / frames_name, partial_path(folder_ / results_name), folder_})
    fs::remove(path, ignored);
}

}  // namespace braggd
