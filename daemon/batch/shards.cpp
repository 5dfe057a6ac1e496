// One serial run in shards, which are ranges of its frames. All start from the geometry and the cell of one
// survey, so that each shard's result depends on nothing but its frames.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>
#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "crystal/lattice/cell.hpp"
#include "daemon/batch/work.hpp"
#include "daemon/reduction/file_processor.hpp"
#include "daemon/reduction/merge.hpp"
#include "ingest/files/results_folder.hpp"
#include "model/experiment/detector_layout.hpp"
#include "output/file_names.hpp"
#include "output/result_folders.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

namespace fs = std::filesystem;

/// The reduced cell of a summary's crystals; empty if they have several forms, which each shard must then
/// find.
std::optional<Cell> reduced_cell_in(const Json& summary) {
  const Json& forms = field(summary, "crystal_forms");
  if (forms.size() != 1) return std::nullopt;
  const char centring = forms[0].at("bravais").get<std::string>().back();
  const std::map<char, const char*> groups{
      {'P', "P 1"}, {'C', "C 1"}, {'I', "I 1"}, {'F', "F 1"}, {'R', "R 3:H"}};
  return cell_of(niggli_axes(primitive_axes(forms[0].at("cell"), groups.at(centring))));
}

class Shards final : public BatchWork {
 public:
  Shards(std::vector<fs::path> files, const Options& options) : files_(std::move(files)), options_(options) {
    const std::unique_ptr<StoredSeries> series = open_job({files_, {}, options.frame_range}, options);
    stated_ = overlay(series->header().stated, options.settings);
    if (stated_.mode ? stated_.mode != Mode::stills
                     : stated_.oscillation_rad.value_or(0) != 0 || stated_.grid || stated_.wedges)
      throw InputError("--shards divides a serial run, and " + files_.front().string() + " is not one");
    all_ = options.frame_range.value_or(WantedFrames{});
    all_.end = std::min(all_.end, series->frames_recorded());
    if (all_.end - all_.first < parts()) throw InputError("there are fewer frames than --shards");
  }

  [[nodiscard]] int parts() const override { return options_.batch.shards; }
  [[nodiscard]] bool is_done(int part) const override { return has_result(folder_of(part), frames_of(part)); }

  /// The survey grows until it has enough crystals. The output folder must not show an earlier merge
  /// meanwhile.
  void prepare() override {
    constexpr std::int64_t first_frames = 512, growth = 4;
    constexpr int enough_crystals = 200;  // they fix the geometry to a small fraction of a pixel
    clear_results(options_.output);
    std::optional<FileProcessor> processor;
    for (std::int64_t frames = first_frames;; frames *= growth) {
      const Json summary = read_summary(survey_folder());
      const bool is_ours =
          is_of_these_files(summary, survey_folder()) && field(summary, "first_frame") == all_.first;
      if (is_ours &&
          (field(summary, "indexed") >= enough_crystals || field(summary, "frames_expected") >= all_.end))
        return;
      if (frames / growth >= all_.end - all_.first && processor)
        throw std::runtime_error("the survey's files could not be written");
      for (int part = 0; part < parts(); ++part) fs::remove(folder_of(part) / file_names::summary_name);
      if (!processor) processor.emplace(options_);
      run(*processor,
          {files_, survey_folder(), WantedFrames{all_.first, std::min(all_.first + frames, all_.end)}});
      processor->wait();
    }
  }

  bool work(std::span<const int> parts) override {
    const Settings learnt = survey_settings();
    FileProcessor processor(options_);
    for (const int part : parts) run(processor, {files_, folder_of(part), frames_of(part), learnt});
    processor.wait();
    return !processor.files_failed();
  }

  int finish() override {
    std::vector<MergeInput> inputs;
    std::vector<int> missing;
    for (int part = 0; part < parts(); ++part) {
      inputs.push_back({folder_of(part), folder_of(part).filename()});
      if (!is_done(part)) missing.push_back(part);
    }
    if (missing.empty()) return merge_inputs(inputs, options_);
    clear_results(options_.output);
    spdlog::error("nothing is merged, since these shards are not done: {}; run the same command again",
                  fmt::join(missing, ", "));
    return 1;
  }

 private:
  [[nodiscard]] fs::path survey_folder() const { return options_.output / "survey"; }
  [[nodiscard]] fs::path folder_of(int part) const {
    return options_.output /
           fmt::format("shard_{:0{}}_of_{}", part, std::to_string(parts() - 1).size(), parts());
  }
  [[nodiscard]] WantedFrames frames_of(int part) const {
    const auto start_of = [&](int number) { return all_.first + (all_.end - all_.first) * number / parts(); };
    return {start_of(part), start_of(part + 1)};
  }

  /// Each part is tagged with its source, so that another run's results in the same folder are not taken for
  /// its own.
  [[nodiscard]] std::string source_tag() const { return Json::parse(to_text(Json(files_.front().string()))); }
  [[nodiscard]] bool is_of_these_files(const Json& summary, const fs::path& folder) const {
    return is_complete_result(summary) && field(summary, "tag") == source_tag() &&
           !has_changed_since(files_, folder);
  }

  [[nodiscard]] bool has_result(const fs::path& folder, WantedFrames frames) const {
    const Json summary = read_summary(folder);
    return is_of_these_files(summary, folder) && field(summary, "first_frame") == frames.first &&
           field(summary, "frames_expected") == frames.end && field(summary, "end_reason") == "finished";
  }

  /// References and clusters matter only to the merge of all the shards.
  void run(FileProcessor& processor, FileJob job) const {
    job.settings.tag = source_tag();
    job.settings.references.emplace();
    job.settings.cluster = 1;
    processor.play(job, *open_job(job, options_));
  }

  [[nodiscard]] Settings survey_settings() const {
    const Json summary = read_summary(survey_folder());
    if (!is_of_these_files(summary, survey_folder()))
      throw std::runtime_error("the survey of the run is not done; run the same command again");
    if (field(summary, "indexed") == 0) return {};
    const Geometry geometry = read_results_geometry(survey_folder() / file_names::results_name);
    const DetectorLayout refined = with_beam_along_z(layout_of(geometry), geometry.beam);
    Settings settings;
    if (stated_.layout) {
      DetectorLayout layout = *stated_.layout;
      for (std::size_t i = 0; i < layout.panels.size(); ++i)
        layout.panels[i].pose = refined.panels.at(i).pose;
      layout.paths.camera_length.clear();
      settings.layout = std::make_shared<const DetectorLayout>(std::move(layout));
    } else {
      settings.detector_pose = refined.panels.front().pose;
    }
    if (!stated_.cell && !stated_.space_group) settings.cell = reduced_cell_in(summary);
    return settings;
  }

  std::vector<fs::path> files_;
  const Options& options_;
  Settings stated_;  // by the header and the options
  WantedFrames all_;
};

}  // namespace

std::unique_ptr<BatchWork> make_shards(std::vector<fs::path> files, const Options& options) {
  return std::make_unique<Shards>(std::move(files), options);
}

}  // namespace braggd
