#include "daemon/batch/slurm.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <boost/crc.hpp>
#include <fstream>
#include <string>

#include "daemon/service/subprocess.hpp"
#include "daemon/terminal/terminal.hpp"
#include "output/whole_file.hpp"
#include "support/errors.hpp"
#include "support/json.hpp"

namespace braggd {
namespace {

namespace fs = std::filesystem;

/// Slurm's default limit on an array's size is 1,001. With more parts than this, each task takes several.
constexpr std::size_t most_array_tasks = 1000;

/// Nothing that a user or a file system named is ever part of this text. The command comes as arguments.
constexpr const char* job_script = "#!/bin/sh\nexec \"$@\"\n";

/// The plan is CBOR, which keeps any file name as it is, even one that is not UTF-8.
void write_plan(std::span<const FoundDataSet> data_sets, std::span<const int> parts, const fs::path& path) {
  Json plan{{"parts", std::vector(parts.begin(), parts.end())}};
  for (const auto& [name, files] : data_sets)
    plan["data_sets"].push_back(
        {{"name", name}, {"files", std::vector<std::string>(files.begin(), files.end())}});
  write_whole(path, [&](std::ofstream& file) { Json::to_cbor(plan, file); });
}

class Submission {
 public:
  explicit Submission(const Options& options)
      : options_(options), folder_(fs::absolute(options.output) / "slurm") {
    fs::create_directories(folder_);
    write_text(job_script, folder_ / "job.sh");
    const std::string real = fs::canonical(options.output);
    boost::crc_32_type checksum;
    checksum.process_bytes(real.data(), real.size());
    name_ = fmt::format("braggd-{:08x}", checksum.checksum());
    plan_ = folder_ / fmt::format("plan-{}-{}.cbor", std::time(nullptr), getpid());
  }

  [[nodiscard]] const fs::path& plan() const { return plan_; }

  /// Returns the job's id. The user's options come first, so that they cannot undo the order of the jobs.
  std::string submit(const std::string& step, const std::string& dependency, std::size_t tasks = 0) {
    // In a log's name, a percent sign is doubled to stand for itself.
    const std::string log = boost::replace_all_copy(folder_.string(), "%", "%%") + "/" + step +
                            (tasks > 0 ? "-%A_%a.log" : "-%j.log");
    std::vector<std::string> command{"sbatch", "--output=" + log};
    command.insert(command.end(), options_.batch.sbatch.begin(), options_.batch.sbatch.end());
    command.insert(command.end(),
                   {"--parsable", "--chdir=" + fs::current_path().string(),
                    "--job-name=" + name_ + (tasks > 0 ? "-part" : ""), "--dependency=" + dependency});
    if (tasks > 0) command.push_back(fmt::format("--array=0-{}", tasks - 1));
    command.insert(command.end(), {folder_ / "job.sh", fs::read_symlink("/proc/self/exe"), "batch", "--step",
                                   step, "--plan", plan_});
    command.insert(command.end(), options_.arguments.begin() + 1, options_.arguments.end());
    const std::string printed = output_of(command);
    std::string id = printed.substr(0, printed.find_first_of(";\n"));
    print_row("Job " + step, tasks > 0 ? fmt::format("{}, with {} tasks", id, tasks) : id);
    return id;
  }

 private:
  const Options& options_;
  fs::path folder_, plan_;
  std::string name_;  // the same for every submission to one output folder
};

}  // namespace

/// The first job shares its name with the last, and is a singleton. So a second submission waits until the
/// first is over, and no two jobs write one folder. Later jobs run whatever became of the earlier ones, and
/// say what is missing.
void submit_to_slurm(std::span<const FoundDataSet> data_sets, std::span<const int> parts,
                     const Options& options) {
  Submission submission(options);
  write_plan(data_sets, parts, submission.plan());
  std::string latest = submission.submit("prepare", "singleton");
  if (!parts.empty())
    latest = submission.submit("work", "afterany:" + latest, std::min(parts.size(), most_array_tasks));
  submission.submit("finish", "afterany:" + latest);
  print_row("Logs", submission.plan().parent_path().string());
}

BatchPlan read_plan(const fs::path& path) try {
  const Json json = Json::from_cbor(std::ifstream(path, std::ios::binary));
  BatchPlan plan{.parts = json.at("parts")};
  for (const Json& each : json.at("data_sets")) {
    const std::vector<std::string> files = each.at("files");
    plan.data_sets.push_back({each.at("name"), {files.begin(), files.end()}});
  }
  return plan;
} catch (const Json::exception&) {
  throw InputError(path.string() +
                   ": the plan cannot be read; every node needs the output folder at the same path");
}

std::vector<int> parts_of_this_task(const BatchPlan& plan) {
  const char* const task = std::getenv("SLURM_ARRAY_TASK_ID");
  if (task == nullptr) throw InputError("--step work is for the tasks of a Slurm array");
  std::vector<int> own;
  for (std::size_t i = std::stoul(task); i < plan.parts.size(); i += most_array_tasks)
    own.push_back(plan.parts[i]);
  return own;
}

}  // namespace braggd
