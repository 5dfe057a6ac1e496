#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

#include "daemon/cli/command_line.hpp"
#include "daemon/service/logging.hpp"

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
  braggd::set_up_logging();
  allow_all_open_files();
  setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID",
         0);  // as nvidia-smi numbers the GPUs; CUDA would put the fastest first
  // Whatever would raise these fails one write instead.
  for (const int signal : {SIGXFSZ, SIGPIPE}) std::signal(signal, SIG_IGN);
  const int status = braggd::run_command_line(argc, argv);
  // The libraries' own clearing up would wait for any thread that a stalled disk or a hung GPU still holds.
  std::fflush(nullptr);
  std::quick_exit(status);
}
