// A campaign: many data sets, each processed by itself.
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <algorithm>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "daemon/batch/work.hpp"
#include "daemon/reduction/file_processor.hpp"
#include "daemon/terminal/terminal.hpp"
#include "output/campaign_table.hpp"
#include "output/file_names.hpp"
#include "output/provenance.hpp"
#include "output/result_folders.hpp"
#include "output/whole_file.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

namespace fs = std::filesystem;

class Campaign final : public BatchWork {
 public:
  Campaign(std::vector<FoundDataSet> data_sets, const Options& options)
      : data_sets_(std::move(data_sets)), options_(options) {}

  [[nodiscard]] int parts() const override { return static_cast<int>(data_sets_.size()); }

  /// A data set that has changed since is done again. So is one that lacked frames, if its folder has
  /// changed.
  [[nodiscard]] bool is_done(int part) const override {
    const Json summary = read_summary(folder_of(part));
    if (!is_complete_result(summary)) return false;
    const std::vector<fs::path>& files = data_sets_[part].files;
    return !has_changed_since(files, folder_of(part)) &&
           (field(summary, "end_reason") == "finished" ||
            !has_changed_since(std::array{files.back().parent_path()}, folder_of(part)));
  }

  bool work(std::span<const int> parts) override {
    FileProcessor processor(options_);
    for (std::size_t begun = 0; const int part : parts) {
      spdlog::info("data set {} of {}: {}", ++begun, parts.size(), data_sets_[part].name);
      FileJob job{data_sets_[part].files, folder_of(part), options_.frame_range};
      // A master's data files are beside the master itself, and not beside a link to it.
      if (job.files.size() == 1) job.files.front() = fs::weakly_canonical(job.files.front());
      fs::remove(job.folder / failure_name);
      try {
        processor.play(job, *open_job(job, options_));
      } catch (const InputError& error) {
        spdlog::error("{}", error.what());
        clear_results(job.folder);
        write_text(printable(error.what()) + '\n', job.folder / failure_name);
      }
    }
    processor.wait();
    return !processor.files_failed();
  }

  int finish() override {
    std::vector<CampaignEntry> entries;
    for (const FoundDataSet& each : data_sets_) entries.push_back({each.name, each.files.front()});
    const CampaignCounts counts = write_campaign_table(entries, options_.output);
    const auto [good, doubtful, unusable] = counts.by_verdict;
    print_row("Data sets", fmt::format("{} good, {} doubtful, {} unusable, {} not processed", good, doubtful,
                                       unusable, counts.not_processed));
    print_row("Table", (options_.output / "campaign.html").string());
    if (counts.not_processed > 0) return 1;
    return options_.strict && unusable > 0 ? 3 : 0;
  }

 private:
  [[nodiscard]] fs::path folder_of(int part) const { return options_.output / data_sets_[part].name; }

  std::vector<FoundDataSet> data_sets_;
  const Options& options_;
};

}  // namespace

bool is_complete_result(const Json& summary) {
  const auto is_failure = [](const Json& warning) { return field(warning, "code") == "files_failed"; };
  return field(summary, "complete") == true && std::ranges::none_of(field(summary, "warnings"), is_failure);
}

bool has_changed_since(std::span<const fs::path> files, const fs::path& folder) {
  std::error_code gone;
  const auto is_newer = [&, written = fs::last_write_time(folder / file_names::summary_name, gone)](
                            const fs::path& path) { return fs::last_write_time(path, gone) > written; };
  if (std::ranges::any_of(files, is_newer)) return true;
  // A master's data files lie beside it, and begin with its name, as in x_master.h5 and x_data_000001.h5.
  const fs::path master = fs::weakly_canonical(files.front());
  if (files.size() > 1 || !fs::is_regular_file(master, gone)) return false;
  const std::string stem = master.stem();
  const std::string prefix =
      stem.ends_with("master") ? stem.substr(0, stem.rfind("master")) + "data" : stem + "_";
  return std::ranges::any_of(fs::directory_iterator(master.parent_path(), gone), [&](const fs::path& each) {
    return each.filename().string().starts_with(prefix) && each.extension() == ".h5" && is_newer(each);
  });
}

std::unique_ptr<BatchWork> make_campaign(std::vector<FoundDataSet> data_sets, const Options& options) {
  return std::make_unique<Campaign>(std::move(data_sets), options);
}

}  // namespace braggd
