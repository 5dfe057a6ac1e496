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
    const auto is_newer =
        [&, written = fs::last_write_time(folder_of(part) / file_names::summary_name)](const fs::path& path) {
          std::error_code gone;
          return fs::last_write_time(path, gone) > written;
        };
    const fs::path& last = data_sets_[part].files.back();
    return !is_newer(last) && (field(summary, "end_reason") == "finished" || !is_newer(last.parent_path()));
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

std::unique_ptr<BatchWork> make_campaign(std::vector<FoundDataSet> data_sets, const Options& options) {
  return std::make_unique<Campaign>(std::move(data_sets), options);
}

}  // namespace braggd
