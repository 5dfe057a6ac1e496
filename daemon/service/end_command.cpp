#include "daemon/service/end_command.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/wait.h>
#include <algorithm>
#include <csignal>
#include <utility>

#include "daemon/service/subprocess.hpp"
#include "support/json.hpp"

namespace braggd {

void EndCommand::start(std::string folder) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(folder));
  is_idle_ = false;
  changed_.notify_all();
}

void EndCommand::start_for_series(std::string_view end_message) {
  const Json summary = Json::parse(end_message);
  const bool has_files =
      summary["folder"].is_string() && std::ranges::none_of(summary["warnings"], [](const Json& each) {
        return each["code"] == "files_failed";
      });
  if (!has_files)
    return report(EndOutcome::skipped, "series " + summary["series"].get<std::string>(),
                  "it is not run, since the files are incomplete");
  start(summary["folder"]);
}

void EndCommand::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return is_idle_; });
}

void EndCommand::report(EndOutcome outcome, const std::string& folder, const std::string& why) {
  if (outcome != EndOutcome::ok) spdlog::error("--on-end, for {}: {}", folder, why);
  if (count_) count_(outcome);
}

void EndCommand::launch(const std::string& folder) {
  constexpr std::size_t most_running = 64;  // programs that hang must not use up the host's processes
  if (running_.size() == most_running)
    return report(EndOutcome::skipped, folder, "it is not run, since 64 earlier ones are still running");
  try {
    running_.push_back({start_program({program_, folder}), folder, Clock::now()});
  } catch (const std::system_error& error) {
    report(EndOutcome::failed, folder, error.what());
  }
}

bool EndCommand::has_ended(Running& each) {
  int status = 0;
  if (waitpid(each.process, &status, WNOHANG) == 0) {
    if (Clock::now() - each.start > timeout_ && !std::exchange(each.is_killed, true)) {
      kill(-each.process, SIGKILL);  // its whole process group
      report(EndOutcome::timeout, each.folder,
             fmt::format("{} is killed after {} s", program_, timeout_.count()));
    }
    return false;
  }
  const std::string why = how_it_failed(status);
  if (!each.is_killed)
    report(why.empty() ? EndOutcome::ok : EndOutcome::failed, each.folder, program_ + " " + why);
  return true;
}

void EndCommand::run(const std::stop_token& stop) {
  constexpr Seconds poll{0.1};
  std::unique_lock lock(mutex_);
  // The series that end as the daemon stops still get their programs.
  while (!stop.stop_requested() || !waiting_.empty()) {
    changed_.wait_for(lock, stop, poll, [&] { return !waiting_.empty(); });
    const std::vector<std::string> folders = std::exchange(waiting_, {});
    lock.unlock();
    running_.remove_if([&](Running& each) { return has_ended(each); });
    for (const std::string& folder : folders) launch(folder);
    lock.lock();
    is_idle_ = waiting_.empty() && running_.empty();
    changed_.notify_all();
  }
}

}  // namespace braggd
