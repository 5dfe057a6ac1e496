#include "output/series_files.hpp"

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

bool is_safe(const std::string& name) {
  constexpr std::size_t longest = 200;
  const fs::path path = fs::path(name).lexically_normal();
  return !name.empty() && name.size() <= longest && path.is_relative() && *path.begin() != ".." &&
         path != "." && std::ranges::none_of(name, [](unsigned char c) { return c < ' '; });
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

void clear_results(const fs::path& folder) {
  fs::create_directories(folder);
  for (const char* name : {summary_name, results_name, merged_name, unmerged_name}) fs::remove(folder / name);
  for (const fs::path& path : std::vector<fs::path>(fs::directory_iterator(folder), {})) {
    if (std::regex_match(path.filename().string(), std::regex(R"(crystals(-\d+|-stray)?\.stream)")))
      fs::remove(path);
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
    : folder_(std::move(folder)), series_(series), next_frame_(series.first_frame) {
  clear_results(folder_);
  frames_ = open_for_writing(folder_ / frames_name);
  results_ = std::make_unique<ResultsFile>(partial_path(folder_ / results_name), series);
}

SeriesFiles::~SeriesFiles() = default;

void SeriesFiles::add_frame(FrameResult frame, std::string line) {
  const std::int64_t number = frame.number;
  early_frames_[number] = {std::move(frame), std::move(line)};
  while (const auto next = early_frames_.extract(next_frame_)) {
    frames_ << next.mapped().second << '\n';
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

void SeriesFiles::discard() {
  results_.reset();
  std::error_code stays;
  for (const fs::path& path : {folder_ / frames_name, partial_path(folder_ / results_name), folder_})
    fs::remove(path, stays);
}

std::string failure_of(const std::function<void()>& action) try {
  H5::Exception::dontPrint();  // each thread must ask
  action();
  return "";
} catch (const std::ios::failure&) {
  return std::generic_category().message(errno);
} catch (const std::exception& error) {
  return error.what();
} catch (const H5::Exception& error) {
  return std::string(results_name) + ": " + error.getDetailMsg();
}

}  // namespace braggd
