#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <csignal>

#include "daemon/command_line.hpp"

namespace {

/// Every data file of a series is held open, and so is a scratch file for each series of a group or the
/// history.
void allow_all_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory runs out
  spdlog::set_default_logger(spdlog::stderr_color_mt("braggd"));
  spdlog::set_pattern("%Y-%m-%d %T.%e %^%l%$: %v");
  allow_all_open_files();
  // Whatever would raise these fails one write instead.
  for (const int signal : {SIGXFSZ, SIGPIPE}) std::signal(signal, SIG_IGN);
  const int status = braggd::run_command_line(argc, argv);
  // The libraries' own clearing up would wait for any thread that a stalled disk or a hung card still holds.
  std::fflush(nullptr);
  std::quick_exit(status);
}
