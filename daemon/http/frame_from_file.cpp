#include "daemon/http/frame_from_file.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <mutex>
#include <vector>

#include "cpu/worker.hpp"
#include "ingest/files/data_sets.hpp"

#include "ingest/files/named_files.hpp"
#include "ingest/files/open_series.hpp"
#include "ingest/files/results_folder.hpp"
#include "ingest/settings_reader.hpp"
#include "output/file_names.hpp"
#include "pipeline/frames/analysis.hpp"
#include "pipeline/series/setup.hpp"

namespace braggd {
namespace {

/// The files of a series' frames. Its settings named the first, so each must lie in an allowed folder.
std::vector<std::filesystem::path> allowed_image_files(const Json& settings,
                                                       const std::optional<std::filesystem::path>& results,
                                                       const AllowedFolders& allowed) {
  std::string name = field(settings, "image_file").is_string() ? settings["image_file"] : "";
  if (name.empty() && results) name = read_first_image_file(*results);
  if (name.empty()) throw InputError("the series has no setting image_file");
  const std::filesystem::path first = allowed.file(name);
  if (describes_an_instrument(first)) return {first};
  for (FoundDataSet& run : find_data_sets(std::array{first.parent_path()}, {}, /*plain_stacks=*/false)) {
    run.files.erase(run.files.begin(), std::ranges::find(run.files, first));
    for (std::filesystem::path& file : run.files) file = allowed.file(file);
    if (!run.files.empty()) return run.files;
  }
  return {first};
}

Preview analysed_again(const Json& summary, std::int64_t number, std::optional<std::filesystem::path> results,
                       const AllowedFolders& allowed) {
  if (results) *results /= file_names::results_name;
  if (results && !std::filesystem::exists(*results)) results.reset();
  UserSettings user = read_settings(summary.at("settings"));
  read_named_files(user, allowed);
  const std::unique_ptr<StoredSeries> series =
      open_series(allowed_image_files(summary["settings"], results, allowed), user.settings.layout.get());
  if (number >= series->frames_recorded() || !series->has_frame(number))
    throw InputError("the file does not have it");
  SeriesHeader header = series->header();
  if (header.stated.layout) user.settings.beam_centre.reset();  // the summary's is that of the central panel
  header.take(user);
  SeriesInfo info = describe_series(header, 0);
  info.id = summary.at("series");
  if (results && info.geometry) info.geometry = read_results_geometry(*results);
  Preview preview{
      .frame = series->frame(number),
      .snapshot = std::make_shared<const Snapshot>(initial_snapshot(header, info, /*reduce_stills=*/false))};
  describe_values(header, info.settings, preview.frame);
  if (info.geometry &&
      header.size != ImageSize{info.geometry->detector.width, info.geometry->detector.height})
    throw InputError("the file's images have another size than the series'");
  analyse({&preview.frame, 1}, *preview.snapshot, *cpu::make_lane(), [&](Analysis analysis) {
    preview.result = std::make_shared<const FrameResult>(std::move(analysis.result));
  });
  if (preview.result->status != FrameStatus::ok) throw InputError(preview.result->fault);
  preview.series = std::make_shared<const SeriesInfo>(std::move(info));
  return preview;
}

std::int64_t frame_with_most_spots(const SeriesRecord& record) {
  const std::scoped_lock lock(record.mutex);
  return record.first_frame +
         (std::ranges::max_element(record.rows, {}, &SeriesRecord::Row::spots) - record.rows.begin());
}

}  // namespace

Json preview_from_file(const History& history, const std::string& id, std::optional<std::int64_t> frame,
                       const AllowedFolders& allowed, Previews& previews) {
  const Json summary = history.summary(id);
  if (!frame && history.is_in_memory(id) && summary["complete"] != true)
    return {{"unavailable", "The series has no such frame yet."}};
  const std::int64_t number = frame ? *frame : frame_with_most_spots(*history.record(id));
  try {
    return previews.show(analysed_again(summary, number, history.folder(id), allowed));
  } catch (const InputError& error) {
    return {{"unavailable", fmt::format("Frame {} is not in memory, and cannot be read from a file: {}.",
                                        number, error.what())}};
  }
}

}  // namespace braggd
